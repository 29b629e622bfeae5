"""What is timed: one row of WORKLOADS is one row of the results."""

from dataclasses import dataclass
from itertools import cycle, islice


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    """ogive's name for it. Several, between commas, are given to the items in turn."""
    persons: int
    items: int
    target: float
    """How many times faster than the fastest peer ogive should be."""
    task: str = "fit"
    """A method of the contenders. Any but "fit" is given a fresh result of `given`, made untimed."""
    categories: int = 2
    """Of each item whose model allows more than two."""
    given: str = "fit"
    """A method of the contenders, or "nothing"."""
    grouped: bool = False
    """Whether the second half of the persons is a focal group, of lower ability and with DIF."""
    peer_targets: tuple[tuple[str, float], ...] = ()
    """Peers that have a target of their own."""

    def target_for(self, peer: str) -> float:
        return dict(self.peer_targets).get(peer, self.target)

    @property
    def name(self) -> str:
        return f"{self.title}, {self.persons:,} x {self.items:,}"


def item_models(model: str, items: int) -> list[str]:
    return list(islice(cycle(model.split(",")), items))


FAMILIES = [
    ("Generalised partial credit (5 categories)", "gpcm", 5),
    ("Partial credit (5 categories)", "pcm", 5),
    ("Rating scale (5 categories)", "rsm", 5),
    ("Nominal (4 options)", "nominal", 4),
    ("LPE", "lpe", 2),
    ("Mixed (2PL, graded, GPCM, nominal)", "2pl,graded,gpcm,nominal", 4),
]

GROUP_TASKS = [
    ("Two-group 2PL", "two_groups", "nothing"),
    ("Wald DIF", "wald_dif", "nothing"),
    ("Mantel-Haenszel DIF", "mantel_haenszel", "nothing"),
    ("Logistic DIF", "logistic_dif", "nothing"),
    ("Fixed-anchor calibration", "fixed_anchors", "anchor_fit"),
    ("Stocking-Lord linking", "stocking_lord", "group_fits"),
    ("Haebara linking", "haebara", "group_fits"),
    ("True-score equating", "true_score_equating", "linked_fits"),
    ("Observed-score equating", "observed_score_equating", "linked_fits"),
]
SWEEP = {"target": 10, "peer_targets": (("R mirt", 20),), "given": "nothing", "grouped": True}

WORKLOADS = [
    Workload("2PL", "2pl", 5_000, 36, target=10),
    Workload("3PL", "3pl", 5_000, 36, target=8),
    Workload("4PL", "4pl", 5_000, 36, target=5),
    Workload("Graded (5 categories)", "graded", 5_000, 20, target=15, categories=5),
    Workload("2PL", "2pl", 1_000, 400, target=20),
    Workload("Rasch", "rasch", 100_000, 60, target=100),
    Workload("2PL", "2pl", 100_000, 60, target=50),
    Workload("3PL", "3pl", 100_000, 60, target=15),
    *(
        Workload(title, model, *size, target=10, categories=categories)
        for title, model, categories in FAMILIES
        for size in [(5_000, 20), (100_000, 40)]
    ),
    Workload("Standard errors, 2PL", "2pl", 5_000, 36, target=3, task="standard_errors"),
    Workload("ML scores, 2PL", "2pl", 5_000, 36, target=3, task="ml_scores"),
    Workload("WLE scores, 2PL", "2pl", 5_000, 36, target=3, task="wle_scores"),
    Workload("Sum-score table, graded", "graded", 5_000, 20, target=2, task="score_table", categories=5),
    Workload("Plausible values (10), 2PL", "2pl", 5_000, 36, target=2, task="plausible_values"),
    Workload("Classification at one cut, 2PL", "2pl", 5_000, 36, target=2, task="classification"),
    Workload("2PL, errors, M2, S-X2, Q3, EAP and ML", "2pl", 5_000, 36, target=4, task="whole_analysis"),
    Workload("Cross-validation (4 folds), 2PL", "2pl", 5_000, 36, target=4, task="cross_validation"),
    Workload("Classical statistics", "2pl", 5_000, 36, target=2, task="classical"),
    Workload("Tetrachoric correlations", "2pl", 5_000, 36, target=10, task="polychoric"),
    Workload("Polychoric correlations", "graded", 5_000, 20, target=10, task="polychoric", categories=5),
    Workload("Parallel analysis", "2pl", 800, 8, target=10, task="parallel_analysis"),
    Workload("Parallel analysis", "2pl", 5_000, 36, target=10, task="parallel_analysis"),
    Workload("Likelihood-ratio DIF", "2pl", 5_000, 40, task="lr_dif", **SWEEP),
    Workload("Likelihood-ratio DIF, purified", "2pl", 5_000, 40, task="purified_dif", **SWEEP),
    *(
        Workload(title, "2pl", 5_000, 40, target=2, task=task, given=given, grouped=True)
        for title, task, given in GROUP_TASKS
    ),
]
