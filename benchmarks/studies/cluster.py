"""Times a 3PL from Parquet on one and on two one-thread Dask workers, and counts the bytes of a pass."""

import tempfile
import time
from pathlib import Path

import ogive
from benchmarks.studies import study_options
from benchmarks.studies.streaming import N_ITEMS, write
from benchmarks.tables import duration, print_table, verdict
from benchmarks.worker import memory_mb

TARGET = 1.6


def loopback_bytes() -> int | None:
    """Everything that this machine's processes have sent to each other, from Linux's counters."""
    counter = Path("/sys/class/net/lo/statistics/tx_bytes")
    return int(counter.read_text()) if counter.exists() else None


def measure(path: Path, warm: Path, n_workers: int) -> tuple[float, list[str]]:
    from distributed import Client

    with Client(
        n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        client.run(lambda: ogive.fit(warm, "3pl").passes)  # So that imports are not timed.
        start = time.perf_counter()
        fit = ogive.fit(path, "3pl", client=client)
        seconds, before = time.perf_counter() - start, loopback_bytes()
        solution, n_passes = fit.estimation.solution, 3
        for _ in range(n_passes):
            fit.estimation.likelihood.evaluate(
                solution.parameters, solution.point.values, solution.point.grid
            )
        sent = "-" if before is None else f"{(loopback_bytes() - before) / n_passes / 1e6:.2f} MB"
        memory = max(client.run(memory_mb, "VmHWM").values())
        n_parts = len(fit.data.cells.parts.sizes)
    return seconds, [duration(seconds), str(fit.passes), str(n_parts), sent, f"{memory:.0f} MB"]


def main() -> None:
    n = study_options(__doc__, persons=2_000_000).persons
    with tempfile.TemporaryDirectory() as folder:
        path, warm = (write(Path(folder, f"{size}.parquet"), "3pl", size) for size in (n, 2_000))
        ogive.fit(warm, "3pl")
        (one, first), (two, second) = (measure(path, warm, n_workers) for n_workers in (1, 2))
    gain = f"{one / two:.2f}x; {TARGET}x, {verdict(one / two >= TARGET)}"
    print_table(
        f"Simulated data: 3PL, {n:,} x {N_ITEMS}, from Parquet, reading included. The bytes are all that "
        "crossed the loopback interface.",
        ["Fit", "Passes", "Parts", "Sent per pass", "Peak memory of a worker", "Speed-up and target"],
        [["One worker", *first, "-"], ["Two workers", *second, gain]],
    )


if __name__ == "__main__":
    main()
