"""The benchmark of everything keeps up with the product."""

import inspect
import re

import ogive
from benchmarks.studies import everything
from ogive.cli import commands


def test_every_function_and_command_is_timed():
    functions = {name for name in ogive.__all__ if inspect.isfunction(getattr(ogive, name))}
    assert functions <= set(re.findall(r"(\w+)\(", " ".join(everything.FUNCTIONS)))
    timed = {line.split()[0] for line in everything.COMMANDS}
    assert timed == {command.__name__.replace("_", "-") for command in commands.ALL}
