"""Small pieces of English for notes and messages."""

import re
from collections import Counter
from collections.abc import Iterable

# Controls, line breaks and direction overrides: what could move a cursor or reorder the text around it.
# And the code points that no XML file may hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def listing(names: Iterable[object], limit: int = 8) -> str:
    """'A', 'A and B', 'A, B and C' or, past `limit` names, 'A, B and 3 more'."""
    texts = [str(name) for name in names]
    if len(texts) > limit:
        texts = [*texts[:limit], f"{len(texts) - limit:,} more"]
    return " and ".join([", ".join(texts[:-1]), texts[-1]]) if len(texts) > 1 else "".join(texts)


def counted(n: float, noun: str, plural: str | None = None) -> str:
    """'1 item', '1,200 items'."""
    return f"{n:,.0f} {noun if n == 1 else plural or noun + 's'}"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def distinct(names: Iterable[str]) -> list[str]:
    """Names with their repeats numbered: 'A', 'B', 'A (2)'."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def printable(text: str) -> str:
    """`text` on one line, with each control character spelled out as its escape."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
