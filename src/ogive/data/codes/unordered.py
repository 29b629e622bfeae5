"""Text options that have no order and no key, for the nominal model."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from string import ascii_lowercase

from ogive.data.codes.coding import odd_cells
from ogive.data.codes.scales import MAX_CATEGORIES, answer_range
from ogive.data.columns import Column
from ogive.data.labels import as_code, shown
from ogive.data.options import folded
from ogive.data.responses import Coding, Label
from ogive.data.shaping.answers import Answers
from ogive.data.shaping.names import stem
from ogive.display.text import listing
from ogive.errors import DataError

_FEW = 26
"""A column with more distinct texts than this holds prose."""
_LETTERS: dict[Label, int] = {letter: number for number, letter in enumerate(ascii_lowercase, 1)}


def likely_options(columns: Sequence[Column], missing: Collection[Label]) -> set[Label]:
    """The texts that several columns share, and those in a numbered series of columns."""
    tallies = {column: column.tally(missing) for column in columns if not column.exceeds(4 * _FEW)}
    texts = {
        column: labels
        for column, tally in tallies.items()
        if _is_text(tally) and len(labels := set(map(folded, tally))) <= min(_FEW, tally.total() / 2)
    }
    series = Counter(stem(column.name) for column in texts)
    shared = Counter(label for labels in texts.values() for label in labels)
    return {
        label
        for column, labels in texts.items()
        for label in labels
        if isinstance(label, str) and (shared[label] > 1 or series[stem(column.name)] > 1)
    }


def unordered_codings(
    answers: Answers, tallies: Sequence[Counter[Label]], items: Iterable[int]
) -> dict[int, Coding]:
    """A coding in sorted order for each of `items` that holds text.

    Items lettered from A share their letters, so a stray mark is refused. Others keep their own texts.
    """
    plain = {j: _folded(tallies[j]) for j in items if _is_text(tallies[j])}
    counts: Counter[int] = Counter()
    for tally in plain.values():
        counts.update({_LETTERS[label]: n for label, n in tally.items() if label in _LETTERS})
    run = answer_range(counts)
    letters = list(ascii_lowercase[: run[-1]]) if run and run[0] == 1 else []
    capitals = any(str(label).isupper() for j in plain for label in tallies[j] if folded(label) in letters)
    lettered = _in_order([letter.upper() if capitals else letter for letter in letters])

    codings, odd = {}, {}
    for j, tally in plain.items():
        if 2 * sum(tally[letter] for letter in letters) > tally.total():
            codings[j] = lettered
            if strays := [label for label in tallies[j] if folded(label) not in letters]:
                odd[j] = strays
        elif len(tally) > MAX_CATEGORIES:
            raise DataError(
                f"Item {answers.names[j]} has {len(tally):,} different answers, and the limit is "
                f"{MAX_CATEGORIES}. If it is not an item, choose the items with `items`."
            )
        else:
            commonest = {folded(label): label for label, _ in reversed(tallies[j].most_common())}
            codings[j] = _in_order([commonest[label] for label in sorted(commonest, key=str)])
    if odd:
        raise odd_cells(answers, tallies, odd, f"the options are {listing(map(shown, lettered.labels), 12)}")
    return codings


def _in_order(labels: Sequence[Label]) -> Coding:
    return Coding(tuple(labels), tuple(range(len(labels))))


def _is_text(tally: Counter[Label]) -> bool:
    """Whether most cells hold neither a number nor a yes/no word."""
    texts = sum(n for label, n in tally.items() if isinstance(label, str) and as_code(label) is None)
    return 2 * texts > tally.total()


def _folded(tally: Counter[Label]) -> Counter[Label]:
    plain: Counter[Label] = Counter()
    for label, n in tally.items():
        plain[folded(label)] += n
    return plain
