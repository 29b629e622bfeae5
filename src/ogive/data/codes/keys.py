"""Multiple-choice options, scored by a key."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from ogive.arguments import as_list
from ogive.data.codes.coding import odd_cells
from ogive.data.codes.scales import MAX_CATEGORIES, answer_range
from ogive.data.itemtables import by_item, named
from ogive.data.labels import parse, shown
from ogive.data.options import Options, folded
from ogive.data.responses import Coding, Label
from ogive.data.shaping.answers import Answers
from ogive.display.text import listing
from ogive.errors import DataError

_HEADING = r"((answer|correct|right|scoring) )?(keys?|answers?|options?|response)|correct|solution"
_OPTION = r"(?:[A-Za-z]|\d+)"
_SEVERAL = re.compile(rf"{_OPTION}(?:\s*(?:[|,;/ ]|or)\s*{_OPTION})+")
_LONGEST_FILE_NAME = 255
_TYPED = re.compile(rf"[A-Ha-h0-9]{{2,}}|[A-Z]{{2,}}|{_OPTION}(\|{_OPTION})*(,\s*{_OPTION}(\|{_OPTION})*)+")


@dataclass(frozen=True, eq=False)
class Key:
    """The right options of each item. The names are None where the key goes by position."""

    entries: Sequence[tuple[str | None, tuple[Label, ...]]]

    @classmethod
    def of(cls, source: Any) -> Key | None:
        if source is None:
            return None
        typed = isinstance(source, str) and _TYPED.fullmatch(source)
        if typed and (len(source) > _LONGEST_FILE_NAME or not Path(source).exists()):
            source = [source]
        pairs = by_item(source, "key", _HEADING)
        if len(pairs) == 1 and pairs[0][0] is None and _TYPED.fullmatch(text := str(pairs[0][1])):
            pairs = [(None, part) for part in (text.split(",") if "," in text else text)]
        key = cls([(name, _options(value)) for name, value in pairs])
        if not any(right for _, right in key.entries):
            raise DataError("`key` is empty. Give each item's right option.")
        return key

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.entries if name is not None}

    @property
    def likely_answers(self) -> set[Label]:
        """What the cells of an item that this key scores may hold."""
        right = {folded(label) for _, labels in self.entries for label in labels}
        letters = [ascii_lowercase.index(x) for x in right if isinstance(x, str) and _is_letter(x)]
        return right | set(ascii_lowercase[: max([5, *letters]) + 1] if letters or not self.names else ())

    def for_items(self, items: Sequence[str], offered: Collection[str] | None) -> list[tuple[Label, ...]]:
        """Each item's right options: none if it is scored already. All must be `offered`, if given."""
        right: dict[str, tuple[Label, ...]] = {}
        for name, labels in named(self.entries, items, offered or items, "key"):
            right[name] = (*right.get(name, ()), *labels)
        if offered is not None and (unknown := [name for name in right if name not in offered]):
            raise DataError(
                f"The key names {listing(unknown, 4)}, which the data lack. Their items are "
                f"{listing(items, 4)}. Name the items alike in both, and remove any others from the key."
            )
        if lacking := [item for item in items if item not in right]:
            raise DataError(
                f"The key has no entry for {listing(lacking)}. Add the right option, or an empty entry for "
                "an item that is scored already. To leave columns out, choose the items with `items`."
            )
        return [right[item] for item in items]


def keyed_codings(
    answers: Answers,
    tallies: Sequence[Counter[Label]],
    rights: Sequence[tuple[Label, ...]],
    options: Options,
    *,
    calibrating: bool,
) -> tuple[dict[int, Coding], dict[str, int], list[str]]:
    """The coding of each item that has right options, how many options each has, and notes.

    In new data, which may be one person's, a right option need not have been chosen by anyone.
    """
    keyed = [j for j, right in enumerate(rights) if right]
    counts: Counter[Label] = Counter()
    spelling: dict[Label, Label] = {}
    for j in keyed:
        for label, n in tallies[j].most_common():
            counts[folded(label)] += n
            spelling.setdefault(folded(label), label)
    rights = [tuple(each for label in right for each in _apart(label, counts)) for right in rights]
    in_key = {folded(label): label for right in rights for label in right}
    runs = _runs(counts if calibrating else counts + Counter(_between(in_key)), in_key)
    if any(isinstance(label, str) and label.isupper() and len(label) == 1 for label in spelling.values()):
        spelling |= {letter: letter.upper() for letter in ascii_lowercase}

    codings, n_options, unchosen, odd = {}, {}, [], {}
    for j in keyed:
        name, right = answers.names[j], set(map(folded, rights[j]))
        own = {folded(label): label for label in tallies[j]}
        if options.codes:
            labels = list(options.codes)
        elif run := runs.get(_kind(rights[j][0])):
            labels = [spelling.get(label, label) for label in run]
        else:  # Options that are spelled out differ from item to item.
            extra = {} if calibrating and own else {folded(label): label for label in rights[j]}
            labels = sorted((extra | own).values(), key=str)
        plain = list(map(folded, labels))
        if wrong := [label for label in rights[j] if folded(label) not in plain]:
            raise DataError(
                f"The key for {name} is {shown(wrong[0])}, which is not among its options "
                f"({listing(map(shown, labels), 12)}). Correct the key, or list the options in `codes`."
            )
        if len(labels) > MAX_CATEGORIES:
            raise DataError(
                f"Item {name} has {len(labels):,} different answers, and the limit is {MAX_CATEGORIES}."
            )
        if strays := [label for each, label in own.items() if each not in plain]:
            odd[j] = strays
        if own and right.isdisjoint(own):
            unchosen.append(name)
        codings[j] = Coding(tuple(labels), tuple(int(label in right) for label in plain))
        used = [i for i, label in enumerate(plain) if label in own or label in right]
        n_options[name] = len(labels) if options.codes else max(2, used[-1] + 1)
    if odd:
        usual = f"the options are {listing(map(shown, codings[min(odd)].labels), 12)}"
        raise odd_cells(answers, tallies, odd, usual)
    notes = ["Options are scored by the key: 1 if right, 0 if wrong."]
    if scored := [name for name, right in zip(answers.names, rights, strict=True) if not right]:
        notes.append(f"Taken as scored already, since the key is empty for them: {listing(scored)}.")
    if unchosen and calibrating:
        notes.append(f"Nobody chose the right option on {listing(unchosen)}. Check the key.")
    return codings, n_options, notes


def option_coding(coding: Coding) -> Coding:
    """The same labels, each with a score of its own."""
    return Coding(coding.labels, tuple(range(len(coding.labels))))


def _options(value: object) -> tuple[Label, ...]:
    return tuple(label for label in map(parse, as_list(value)) if label is not None)


def _apart(label: Label, seen: Collection[Label]) -> tuple[Label, ...]:
    """'A|C', '1, 3' and 'AC' are several options, unless somebody gave just that answer."""
    if not isinstance(label, str) or folded(label) in seen:
        return (label,)
    if _SEVERAL.fullmatch(label):
        return _options(re.findall(_OPTION, label.replace(" or ", " ")))
    return _options(list(label)) if all(letter in seen for letter in label.casefold()) else (label,)


def _is_letter(label: str) -> bool:
    return len(label) == 1 and label in ascii_lowercase


def _kind(label: Label) -> str:
    plain = folded(label)
    return "number" if isinstance(plain, int) else "letter" if _is_letter(str(plain)) else "text"


def _number(label: Label) -> int:
    return label if isinstance(label, int) else ascii_lowercase.index(str(label)) + 1


def _label(number: int, kind: str) -> Label:
    return number if kind == "number" else ascii_lowercase[number - 1]


def _between(labels: Collection[Label]) -> list[Label]:
    """The options from the first (1 or a) to the highest of `labels`, which a test with that key has."""
    return [
        _label(number, kind)
        for kind in ("number", "letter")
        for number in range(1, 1 + min(26, max((_number(x) for x in labels if _kind(x) == kind), default=0)))
    ] + list(labels)


def _runs(counts: Counter[Label], in_key: Collection[Label]) -> dict[str, list[Label]]:
    """The options that are numbers, and those that are letters: a consecutive run, and the keys in use."""
    runs = {}
    for kind in "number", "letter":
        seen = {_number(label): n for label, n in counts.items() if _kind(label) == kind}
        keys = {_number(label) for label in in_key if _kind(label) == kind} & seen.keys()
        runs[kind] = [_label(number, kind) for number in sorted({*answer_range(seen), *keys})]
    return runs
