"""Times ogive beside its peers on simulated data, and prints the results as Markdown."""

import argparse
import os
import platform
import subprocess
import sys

from benchmarks.studies import NAMES as STUDIES
from benchmarks.tables import duration, print_table
from benchmarks.timing import HERE, Timing, environment, installed, measure
from benchmarks.workloads import WORKLOADS, Workload

Results = dict[Workload, dict[str, Timing]]


def time_cell(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    return timing.trouble or duration(timing.seconds) + (" (first call)" if len(timing.calls) == 1 else "")


def ratio_cells(workload: Workload, timings: dict[str, Timing]) -> list[str]:
    """The ratio and its verdict, against the fastest of the peers that share each target."""
    own, by_target = timings["ogive"], {}
    for name, timing in timings.items():
        if name != "ogive" and own.calls and (timing.calls or timing.at_least):
            peer = (timing.seconds, "") if timing.calls else (timing.at_least, "over ")
            by_target.setdefault(workload.target_for(name), []).append((*peer, name))
    ratios, verdicts = [], []
    for target, peers in by_target.items():
        seconds, over, name = min(peers)
        ratio = seconds / own.seconds
        ratios.append(f"{over}{ratio:.1f}x" + (f" ({name})" if workload.peer_targets else ""))
        verdicts.append(f"{target:g}x, {'met' if ratio >= target else 'undecided' if over else 'missed'}")
    return ["; ".join(ratios) or "-", "; ".join(verdicts) or f"{workload.target:g}x"]


def loglik_cell(timing: Timing | None) -> str:
    return "-" if timing is None or timing.loglik is None else f"{timing.loglik:,.2f}"


def print_results(results: Results, names: list[str]) -> None:
    versions = {name: t.version for timings in results.values() for name, t in timings.items() if t.version}
    print(
        f"Simulated data. {os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}; {', '.join(f'{n} {v}' for n, v in versions.items())}."
    )
    print_table(
        "Median time of a warm call. The ratio is the fastest peer's time over ogive's.",
        [*names, "Ratio", "Target"],
        [
            [
                workload.name,
                *(time_cell(timings.get(name)) for name in names),
                *ratio_cells(workload, timings),
            ]
            for workload, timings in results.items()
        ],
    )
    print_table(
        "Log-likelihood of each one's estimates on one common fine grid. Higher is closer to the maximum; "
        "priors on asymptotes and exponents lower it by design.",
        names,
        [
            [workload.name, *(loglik_cell(timings.get(name)) for name in names)]
            for workload, timings in results.items()
            if workload.task == "fit"
        ],
    )
    print_table(
        "ogive's first call in a new process, imports aside, and peak memory above the input and imports.",
        ["First call", "Warm call", "Peak memory"],
        [
            [workload.name, duration(own.calls[0]), time_cell(own), f"{own.memory_mb:.0f} MB"]
            for workload, timings in results.items()
            if (own := timings["ogive"]).calls
        ],
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help=f"run only what has one of these in its name, such as 3PL, {', '.join(STUDIES)}",
    )
    parser.add_argument("--alone", action="store_true", help="time ogive without its peers")
    parser.add_argument(
        "--limit", type=float, default=60, help="seconds for a contender on a workload (default: 60)"
    )
    parser.add_argument("--patient", action="store_true", help="let a peer run on after a target is decided")
    options = parser.parse_args()
    parts = options.names or [""]
    wanted = [w for w in WORKLOADS if any(part.lower() in w.name.lower() for part in parts)]
    studies = [name for name in STUDIES if any(name.startswith(p.lower().replace("-", "_")) for p in parts)]
    if not wanted and not studies:
        known = [*(w.name for w in WORKLOADS), *STUDIES]
        parser.error(f"no workload has such a name. They are: {'; '.join(known)}")
    passed = [run_workloads(wanted, options)] if wanted else []
    passed += [run_study(name, options.alone) for name in studies]
    return int(not all(passed))


def run_study(name: str, alone: bool) -> bool:
    sys.stdout.flush()
    command = [sys.executable, "-m", f"benchmarks.studies.{name}", *["--alone"] * alone]
    return subprocess.run(command, cwd=HERE.parent, env=environment()).returncode == 0


def run_workloads(wanted: list[Workload], options: argparse.Namespace) -> bool:
    commands = installed(peers=not options.alone)
    results = {}
    for workload in wanted:
        results[workload] = timings = measure(workload, commands, options.limit, options.patient)
        times = ", ".join(f"{name} {time_cell(timing)}" for name, timing in timings.items())
        print(f"{workload.name}: {times}", file=sys.stderr)
    print_results(results, list(commands))
    return all(timings["ogive"].calls for timings in results.values())


if __name__ == "__main__":
    sys.exit(main())
