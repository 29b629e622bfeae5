"""Runs each contender on a workload, one process at a time."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.truth import log_likelihood, simulate
from benchmarks.workloads import Workload

HERE = Path(__file__).parent
WARM_SECONDS = 0.5
MOST_CALLS = 16
# A peer's first call is stopped at this many times what the target needs, but not before the least seconds.
PATIENCE, LEAST_SECONDS = 3, 3
# These hold OpenBLAS to kernels other than the best for the processor.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass(frozen=True)
class Timing:
    calls: tuple[float, ...] = ()
    """Seconds for each finished call, the first one first."""
    trouble: str | None = None
    """Why there are none."""
    at_least: float | None = None
    """Seconds that an unfinished first call had taken when it was stopped."""
    loglik: float | None = None
    memory_mb: float | None = None
    version: str | None = None

    @property
    def seconds(self) -> float:
        """The median warm call, or the first call where there was no time for another."""
        return statistics.median(self.calls[1:] or self.calls)


def timed(call: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """The median seconds of a call in this process, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def r_has(package: str) -> bool:
    probe = ["Rscript", "-e", f"find.package('{package}'); library(jsonlite)"]
    return bool(shutil.which("Rscript")) and subprocess.run(probe, capture_output=True).returncode == 0


def installed(peers: bool) -> dict[str, list[str]]:
    """The command that starts each contender that this machine has."""
    worker = [sys.executable, "-m", "benchmarks.worker"]
    commands = {"ogive": [*worker, "ogive"]}
    if not peers:
        return commands
    for name, module in {"theta-irt": "theta", "PyPI mirt": "mirt"}.items():
        if find_spec(module):
            commands[name] = [*worker, name]
    for name, package in {"R mirt": "mirt", "TAM": "TAM", "R psych": "psych", "sirt": "sirt"}.items():
        if r_has(package):
            commands[name] = ["Rscript", str(HERE / "peers.R"), package]
    return commands


def measure(
    workload: Workload, commands: dict[str, list[str]], limit: float, patient: bool
) -> dict[str, Timing]:
    """A timing for each contender that has the workload's model and task, ogive first."""
    responses = simulate(workload)
    timings = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "responses")
        responses.tofile(file)
        arguments = [
            workload.task,
            workload.given,
            workload.model,
            file,
            workload.items,
            WARM_SECONDS,
            MOST_CALLS,
        ]
        for name, command in commands.items():
            patience = None
            if not patient and (own := timings.get("ogive")) and own.calls:
                patience = max(LEAST_SECONDS, PATIENCE * workload.target_for(name) * own.seconds)
            lines, trouble = run([*command, *map(str, arguments)], limit, patience)
            opening = lines.pop(0) if lines else {}
            # Time spent compiling is no lower bound on a warm call.
            started, compiles = opening.get("started"), opening.get("compiles")
            if lines:
                first = lines[0]
                estimates = first.get("estimates")
                timings[name] = Timing(
                    calls=tuple(line["seconds"] for line in lines),
                    loglik=log_likelihood(responses, **estimates) if estimates else None,
                    memory_mb=first.get("memory_mb"),
                    version=first["version"],
                )
            elif started and not compiles:
                seconds = int(time.time() - started)
                timings[name] = Timing(trouble=f"over {seconds} s", at_least=seconds)
            elif trouble:
                timings[name] = Timing(trouble=trouble)
    return timings


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in UNSET}


def run(command: list[str], limit: float, patience: float | None = None) -> tuple[list[dict], str | None]:
    """The lines of JSON that a worker printed, and why it stopped early if it did.

    The process may take `limit` seconds, and its first call `patience` unless that call compiles.
    """
    lines, stopped = [], threading.Event()
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=environment(), cwd=HERE.parent
        ) as process,
    ):

        def stop() -> None:
            stopped.set()
            process.kill()

        whole, first_call = threading.Timer(limit, stop), threading.Timer(patience or limit, stop)
        whole.start()
        try:
            for text in process.stdout:
                if text.startswith(b"{") and text.endswith(b"\n"):
                    lines.append(line := json.loads(text))
                    if "started" not in line:
                        first_call.cancel()
                    elif not line.get("compiles"):
                        first_call.start()
            process.wait()
        finally:
            whole.cancel()
            first_call.cancel()
        if stopped.is_set():
            return lines, f"over {limit:g} s"
        if process.returncode:
            errors.seek(0)
            print(errors.read().decode(errors="replace"), file=sys.stderr)
            return [], "failed"
    return lines, None
