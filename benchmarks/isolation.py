"""A call in a process of its own, so that its imports and its peak memory are its own too."""

import json
import sys
from collections.abc import Callable
from importlib import import_module

from benchmarks.timing import run


def isolated(function: Callable[..., dict], *arguments: object, limit: float = 150) -> dict | str:
    """What a module's `function` gives for `arguments` as strings, or why it gave nothing."""
    module = sys.modules[function.__module__].__spec__.name
    command = [sys.executable, "-m", "benchmarks.isolation", module, function.__name__, *map(str, arguments)]
    lines, trouble = run(command, limit)
    return trouble or lines[0]


def measured(function: Callable[..., dict], *arguments: object) -> dict:
    """As `isolated`, but a call that fails, or a fit that does not converge, ends the benchmark."""
    found = isolated(function, *arguments)
    if isinstance(found, str) or not found.get("converged", True):
        trouble = found if isinstance(found, str) else "not converged"
        sys.exit(f"{function.__name__} on {', '.join(map(str, arguments))}: {trouble}")
    return found


if __name__ == "__main__":
    module, name, *arguments = sys.argv[1:]
    print(json.dumps(getattr(import_module(module), name)(*arguments)))
