"""The --model option, and the responses as that model needs them read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import ogive
from ogive.cli.families import family
from ogive.cli.options import Reading, by_items, split
from ogive.errors import ModelError

if TYPE_CHECKING:
    from ogive.data.responses import Responses
    from ogive.estimation.specifying.request import Models


def read_for(source: object, models: Iterable[str], reading: Reading) -> Responses:
    """The responses, with text options accepted if one of the `models` assumes no order."""
    from ogive.families.catalogue import DINA, recipe_for

    unordered = not all(
        recipe_for(family(name), binary=True).family.ordered for name in models if name.lower() != DINA.name
    )
    return ogive.read(source, unordered=unordered, **reading.arguments())


def read_with_model(source: object, text: str, reading: Reading) -> tuple[Responses, Models]:
    """The responses, and the model that `text` asks for them, as `ogive.fit` takes it."""
    usual, special = model_parts(text)
    data = read_for(source, [usual, *special.values()], reading)
    if not special:
        return data, family(usual)
    return data, {item: family(name) for item, name in each_item(data.items, usual, special).items()}


def model_parts(text: str) -> tuple[str, dict[str, str]]:
    """'3pl,q9,essay*=gpcm' is the model for most items, and the model for each name, glob or range."""
    from ogive.families.catalogue import RECIPES

    parts = split([text]) or [text]
    usual = [
        part
        for part in parts
        if part.lower() in ("auto", *RECIPES) or family(part) != part or "=" not in text
    ]
    if len(usual) > 1:
        raise ModelError(
            f"--model names {len(usual)} models for all items. Give one, and any others after their items, "
            "such as 3pl,q9:q12=gpcm. To compare models, use ogive compare."
        )
    special = by_items([part for part in parts if part not in usual], "--model", "q9:q12=gpcm")
    return (usual or ["auto"])[0], special


def each_item(items: Sequence[str], usual: str, special: Mapping[str, str]) -> dict[str, str]:
    from ogive.data.selection import select

    models: dict[str, str] = {}
    for wanted, name in special.items():
        for item in select(items, [wanted], "--model", noun="item"):
            if models.setdefault(item, name.lower()) != name.lower():
                raise ModelError(f"--model gives {item} both {models[item]} and {name}. Give each item one.")
    return {item: models.get(item, usual) for item in items}
