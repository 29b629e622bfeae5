"""Times a large 3PL on the GPU, upload included, beside the CPU and theta-irt. It needs a GPU."""

from functools import partial
from importlib.util import find_spec

import numpy as np

import ogive
from benchmarks.studies import study_options
from benchmarks.studies.wide import simulated
from benchmarks.tables import duration, print_table, verdict
from benchmarks.timing import timed
from ogive.estimation.estep.gpu import on_device

SHAPE, TARGET = (1_000_000, 100), 5


def warm_seconds(call) -> float:
    call()
    return timed(call, 1)[0]


def main() -> None:
    alone = study_options(__doc__).alone
    try:
        on_device("cuda")
    except ogive.ModelError as error:
        return print(f"\nThe GPU was not measured. {error}")
    answers, peer = simulated("3pl", *SHAPE), ["-", f"{TARGET}x"]
    gpu, cpu = (warm_seconds(partial(ogive.fit, answers, "3pl", device=name)) for name in ("cuda", "cpu"))
    if not alone and find_spec("theta"):
        import jax
        import theta

        seconds = warm_seconds(lambda: np.asarray(theta.fit(answers, "3PL").a))
        met = verdict(seconds >= TARGET * gpu)
        met = met if jax.default_backend() == "gpu" else "undecided, as JAX ran on the CPU"
        peer = [duration(seconds), f"{seconds / gpu:.1f}x; {TARGET}x, {met}"]
    rows = [["3PL, {:,} x {}".format(*SHAPE), duration(gpu), duration(cpu), *peer]]
    return print_table("A warm call on simulated data.", ["GPU", "CPU", "theta-irt", "Target"], rows)


if __name__ == "__main__":
    main()
