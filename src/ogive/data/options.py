"""The arguments of `read`, checked and in one form, for every step that follows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ogive.data.labels import parse_all, shown
from ogive.data.responses import Label, Skips
from ogive.display.text import listing
from ogive.errors import DataError

PERSON_ROLES = "id", "group", "weights", "counts", "cluster"
_CHOICES = {
    "omitted": ("missing", "wrong"),
    "not_reached": ("missing", "wrong"),
    "ungrouped": ("refuse", "drop"),
    "repeats": ("refuse", "first", "last"),
}


def folded(label: Label) -> Label:
    """A label without letter case and spacing, which never tell two answers apart."""
    return "".join(label.casefold().split()) if isinstance(label, str) else label


class Codes(tuple[Label, ...]):
    """Labels that an option lists, which match in any letter case and spacing."""

    def __contains__(self, label: Any) -> bool:
        return folded(label) in map(folded, self)


@dataclass(frozen=True, eq=False)
class Options:
    """See `read`. Make one with `checked`."""

    id: str | None = None
    items: tuple[str, ...] | None = None
    missing: Codes = field(default_factory=Codes)
    codes: Codes = field(default_factory=Codes)
    key: object = None
    reverse: tuple[str, ...] = ()
    omitted: str | None = None
    not_reached: str | None = None
    skipped: Codes = field(default_factory=Codes)
    group: str | None = None
    ungrouped: str | None = None
    weights: str | None = None
    counts: str | None = None
    cluster: str | None = None
    covariates: tuple[str, ...] = ()
    wording: object = None
    item: str | None = None
    resp: str | None = None
    wave: Label | None = None
    rater: Label | None = None
    where: Mapping[str, Label] | None = None
    repeats: str | None = None
    pattern: str | None = None
    transpose: bool = False
    sheet: str | int | None = None
    header: int | bool | None = None
    unordered: bool = False
    n_options: int | Mapping[str, int] | None = None
    testlets: Mapping[str, str | Iterable[str]] | None = None
    stream: bool | None = None
    client: Any = None
    given: frozenset[str] = frozenset()
    """Which of the others the user gave, but for those that also suit responses read already."""

    @classmethod
    def checked(cls, arguments: Mapping[str, Any]) -> Options:
        if unknown := [name for name in arguments if name not in NAMES]:
            raise DataError(
                f"There is no option {listing(unknown)}. The options for reading are {listing(NAMES, 30)}."
            )
        given = {
            name: value for name, value in arguments.items() if not (value is None or _is_unset(name, value))
        }
        for name, value in given.items():
            if name in ("missing", "codes", "skipped"):
                given[name] = Codes(parse_all(value))
            elif name in ("items", "reverse", "covariates"):
                several = isinstance(value, Iterable) and not isinstance(value, str)
                given[name] = tuple(map(str, value if several else [value]))
            elif name in _CHOICES and value not in _CHOICES[name]:
                raise DataError(f"`{name}` is {shown(value)}. Choose one of {listing(_CHOICES[name])}.")
            elif name == "where" and not isinstance(value, Mapping):
                raise DataError("`where` maps a column to the value to keep, such as {'time': 1}.")
        if "skipped" in given:
            given["missing"] = Codes(dict.fromkeys((*given.get("missing", ()), *given["skipped"])))
        return cls(
            **given, given=frozenset(given) - {"unordered", "n_options", "testlets", "stream", "client"}
        )

    @property
    def roles(self) -> dict[str, str]:
        """The person columns that are named, by role."""
        return {role: getattr(self, role) for role in PERSON_ROLES if role in self.given}

    def without(self, name: str) -> Options:
        """These options, once that one has been dealt with."""
        return replace(self, **{name: getattr(Options, name)}, given=self.given - {name})

    def skips(self, usual: Skips) -> Skips:
        """The rule for skipped answers, with `usual` for whatever was not given."""
        return Skips(
            usual.omitted if self.omitted is None else self.omitted == "wrong",
            usual.not_reached if self.not_reached is None else self.not_reached == "wrong",
            tuple(self.skipped) or usual.codes,
        )


NAMES = tuple(each.name for each in fields(Options) if each.name != "given")


def _is_unset(name: str, value: object) -> bool:
    if name == "transpose":
        return not value
    return isinstance(value, (list, tuple)) and not value and name not in ("items", "key")
