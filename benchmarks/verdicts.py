"""A table's cells for one fit by ogive and by each peer."""

from benchmarks.__main__ import duration

TARGET = 3
LIMIT, STARTING = 6, 3
"""Seconds for a peer to fit, and to start before that."""


def verdict_cells(own: tuple, peers: list) -> list[str]:
    """Each result is seconds and a log-likelihood. A peer that was stopped has no log-likelihood, and one
    that lacks the model is None."""
    cells = [duration(own[0]), *(_cell(each, own[1]) for each in peers)]
    if not any(peers):
        return cells + ["-", "-"] * bool(peers)
    seconds, loglik = min(filter(None, peers), key=lambda each: each[0])
    ratio, stopped = seconds / own[0], loglik is None
    verdict = "met" if ratio >= TARGET else "undecided" if stopped else "missed"
    return [*cells, f"{'over ' * stopped}{ratio:.1f}x", f"{TARGET}x, {verdict}"]


def _cell(found: tuple | None, best: float) -> str:
    if found is None:
        return "-"
    return f"over {LIMIT} s" if found[1] is None else f"{duration(found[0])} ({found[1] - best:+.2f})"
