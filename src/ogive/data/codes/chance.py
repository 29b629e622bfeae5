"""How many options the multiple-choice items had, where the data hold only right and wrong."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral

from ogive.data.labels import shown
from ogive.data.responses import Responses
from ogive.data.selection import select
from ogive.display.text import listing
from ogive.errors import DataError


def with_n_options(data: Responses, given: int | Mapping[str, int] | None) -> Responses:
    """`data` with the numbers declared. One number is for every right/wrong item."""
    if given is None:
        return data
    scored = data.scored or data
    binary = {
        name: None for name, own in zip(data.items, scored.codings, strict=True) if max(own.scores) == 1
    }
    if not binary:
        raise DataError("`n_options` is for items scored right or wrong, and these data have none.")
    if not isinstance(given, Mapping):
        declared = dict.fromkeys(binary, _count(given))
    else:
        declared, every = {}, set(data.items)
        for wanted, number in given.items():
            names = (
                [wanted] if wanted in every else select(data.items, [str(wanted)], "n_options", noun="item")
            )
            if rated := [name for name in names if name not in binary]:
                raise DataError(f"`n_options` is for items scored right or wrong, unlike {listing(rated)}.")
            if twice := [name for name in names if declared.get(name, number) != number]:
                raise DataError(f"`n_options` gives two numbers for {listing(twice)}. Give each item one.")
            declared |= dict.fromkeys(names, _count(number))
    if data.options is not None:
        for name, chosen in zip(data.items, (data.options.tally > 0).sum(axis=1).tolist(), strict=True):
            if declared.get(name, chosen) < chosen:
                raise DataError(
                    f"`n_options` is {declared[name]} for {name}, but {chosen} options were chosen. "
                    "Correct it, or leave it out: with a key, the options are counted."
                )
    n_options = {**data.n_options, **declared}
    return replace(data, n_options=n_options, scored=data.scored and replace(scored, n_options=n_options))


def _count(number: object) -> int:
    if not isinstance(number, Integral) or int(number) < 2:
        raise DataError(
            f"`n_options` has {shown(number)}, but takes a whole number from 2, or one for each item, "
            "such as {'q1': 4, 'q2': 5}."
        )
    return int(number)
