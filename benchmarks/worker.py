"""Times one Python contender in a process of its own, as `peers.R` does for R.

Arguments: contender, task, what it is given, model, file of int8 responses by row, items, seconds to spend,
most calls.
Prints a line of JSON as the first call starts and after every call, so that a process stopped at the time
limit still reports.
Prints nothing if the contender lacks the model or the task.
"""

import json
import re
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarks.contenders import CONTENDERS

SLOW_SECONDS = 3


def memory_mb(field: str) -> float:
    """From Linux's process status, since getrusage's peak starts at the parent's. NaN elsewhere."""
    status = Path("/proc/self/status")
    found = re.search(rf"{field}:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


def main(
    name: str, task: str, given: str, model: str, file: str, items: str, seconds: str, calls: str
) -> None:
    kind = CONTENDERS[name]
    if not hasattr(kind, task) or (kind.models and not set(model.split(",")) <= set(kind.models)):
        return
    contender = kind(task)
    responses = np.fromfile(file, dtype=np.int8).reshape(-1, int(items))
    resident = memory_mb("VmRSS")
    deadline = np.inf
    for call in range(int(calls)):
        if task == "fit":
            arguments = responses, model
        else:
            arguments = None if given == "nothing" else getattr(contender, given)(responses, model), responses
        if call == 0:
            print(json.dumps({"started": time.time(), "compiles": kind.compiles}), flush=True)
        start = time.perf_counter()
        result = getattr(contender, task)(*arguments)
        line = {"seconds": time.perf_counter() - start}
        if call == 0:
            line |= {"memory_mb": memory_mb("VmHWM") - resident, "version": version(kind.package)}
            if task == "fit":
                line["estimates"] = contender.estimates(result)
            deadline = time.perf_counter() + float(seconds)
        print(json.dumps(line, default=lambda array: np.asarray(array).tolist()), flush=True)
        # A slow first call is worth repeating only where it includes compiling.
        if time.perf_counter() > deadline or (line["seconds"] > SLOW_SECONDS and not kind.compiles):
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
