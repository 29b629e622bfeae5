"""The words in which a report describes a family's parameters."""

from typing import NamedTuple


class Gloss(NamedTuple):
    """What a reported parameter is called and what it means. *Starred* words are set in italics."""

    noun: str
    plural: str
    brief: str = ""
    """For a table's note, where the noun is not enough."""
    meaning: str = ""
    """Whole sentences, for a reader who does not know the model."""
    on_trait: bool = False
    """Whether it is a place on the trait, which a flat item lacks."""
    chance: bool = False
    """Whether it is a probability."""


NUMBERED = "bk"
"""In a glossary, the key that stands for b1, b2 and so on."""

SLOPE = Gloss(
    "discrimination",
    "discriminations",
    meaning="The discrimination, *a*, says how sharply an item separates respondents near its location.",
)
LOCATION = Gloss(
    "location",
    "locations",
    meaning="An item's location, *b*, places its curve on the trait: the higher, the harder the item.",
    on_trait=True,
)


def difficulty(level: str) -> Gloss:
    """The location of a binary item whose chance of a 1 is `level` there."""
    return Gloss(
        "difficulty",
        "difficulties",
        meaning="An item's difficulty, *b*, is the trait level at which the chance of scoring 1 (a right "
        f"answer or a yes) is {level}. The higher it is, the harder the item.",
        on_trait=True,
    )
