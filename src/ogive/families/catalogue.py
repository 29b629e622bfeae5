"""The models that users ask for by name: a family, and what is fixed or tied in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from ogive.errors import ModelError
from ogive.families.base import Family
from ogive.families.dina import Dina
from ogive.families.exponent import PositiveExponent
from ogive.families.graded import Graded
from ogive.families.logistic import FourParameter, ThreeParameter, TwoParameter
from ogive.families.nominal import Nominal, option_contrasts
from ogive.families.partial_credit import PartialCredit, rating_scale
from ogive.families.term import Term


@dataclass(frozen=True, eq=False)
class Recipe:
    """A named model. Where it fixes the slopes, the trait's SD is estimated in their place."""

    name: str
    title: str
    full_title: str
    source: str
    """Its in-text citation."""
    family: type[Family]
    fixed: Mapping[str, float] = field(default_factory=dict)
    tied: tuple[str, ...] = ()
    coordinates: Callable[[Family], Term] | None = None
    """What to estimate in place of the family's own parameters."""
    by_scale: bool = False
    """Whether ties join just the items of one rating scale, each of which then has all its categories."""

    @property
    def acronym(self) -> str:
        """The title, where that abbreviates the full one."""
        return "" if self.title == self.full_title else self.title


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("rasch", "Rasch", "Rasch", "Rasch, 1960", TwoParameter, fixed={"a": 1.0}),
        Recipe("1pl", "1PL", "one-parameter logistic", "Thissen, 1982", TwoParameter, tied=("a",)),
        Recipe("2pl", "2PL", "two-parameter logistic", "Birnbaum, 1968", TwoParameter),
        Recipe("3pl", "3PL", "three-parameter logistic", "Birnbaum, 1968", ThreeParameter),
        Recipe("4pl", "4PL", "four-parameter logistic", "Barton & Lord, 1981", FourParameter),
        Recipe("lpe", "LPE", "logistic positive exponent", "Samejima, 2000", PositiveExponent),
        Recipe("graded", "graded response", "graded response", "Samejima, 1969", Graded),
        Recipe(
            "gpcm", "generalized partial credit", "generalized partial credit", "Muraki, 1992", PartialCredit
        ),
        Recipe("pcm", "partial credit", "partial credit", "Masters, 1982", PartialCredit, fixed={"a": 1.0}),
        Recipe(
            "rsm",
            "rating scale",
            "rating scale",
            "Andrich, 1978",
            PartialCredit,
            fixed={"a": 1.0},
            tied=("t",),
            coordinates=rating_scale,
            by_scale=True,
        ),
        Recipe(
            "nominal",
            "nominal response",
            "nominal response",
            "Bock, 1972",
            Nominal,
            coordinates=option_contrasts,
        ),
    )
}
FAMILIES = {recipe.family.key: recipe.family for recipe in RECIPES.values()}
DINA = Recipe("dina", "DINA", "deterministic inputs, noisy and-gate", "Junker & Sijtsma, 2001", Dina)
"""Apart from the others, as it has no trait and cannot be mixed with them."""


@cache
def recipe_of(family: type[Family]) -> Recipe:
    """The model that fixes and ties nothing in `family`, which may be a user's own."""
    known = RECIPES.get(family.key)
    return (
        known if known and known.family is family else Recipe(family.key, family.key, family.key, "", family)
    )


def recipe_for(name: str | Recipe, *, binary: bool) -> Recipe:
    """The model called `name`, in any letter case. For "auto" it depends on whether the item is `binary`."""
    if isinstance(name, Recipe):
        return name
    plain = str(name).strip().lower()
    if plain == "auto":
        plain = "2pl" if binary else "graded"
    if plain == DINA.name:
        raise ModelError(
            'The DINA model needs a Q-matrix and takes all the items: ogive.fit(data, "dina", q_matrix=...).'
        )
    if plain not in RECIPES:
        remedy = "" if isinstance(name, str) else " For a model per item, give a dict from item to model."
        raise ModelError(
            f"There is no model called {name!r}. Choose auto, {', '.join(RECIPES)}, dina.{remedy}"
        )
    return RECIPES[plain]
