"""Commands that a user can copy: this run's, and the next steps that the findings suggest."""

import glob
import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ogive.cli.options import Estimation, Reading

if TYPE_CHECKING:
    from ogive.diagnostics.checks.finding import Step


@dataclass(frozen=True)
class Invocation:
    """The data and the model that a command was given."""

    file: str
    model: str
    reading: Reading
    estimation: Estimation

    def command(self, name: str, changes: Mapping[str, Any] | None = None) -> str:
        """`ogive name` with these options, but for `changes`."""
        model = None if self.model == "auto" or name == "compare" else self.model
        options = {"model": model, **asdict(self.reading), **asdict(self.estimation), **(changes or {})}
        words = ["ogive", name, self.file]
        for key, value in options.items():
            option = f"--{key.replace('_', '-')}"
            if isinstance(value, tuple):
                # Commas separate names, so a name that holds one goes as a glob.
                value = ",".join(glob.escape(x).replace(",", "?") if "," in x else x for x in value)
            if isinstance(value, bool):
                words += [option] * value
            elif value is not None:
                words += [f"{option}={text}" for text in (value if isinstance(value, list) else [value])]
        return shlex.join(words)

    def step(self, step: "Step") -> str:
        """The step as a command, or as a call where no command does it."""
        if not step.command:
            return step.call
        return self.command(step.command, {**step.options, **(self._narrowed(step) if step.places else {})})

    def _narrowed(self, step: "Step") -> dict[str, Any]:
        """The options that speak of single items, for only the items that the step keeps."""
        kept, key = {"", *step.options["items"]}, self.reading.key
        fixed = [
            text
            for text in self.estimation.fixed or ()
            if text.rpartition("=")[0].partition(":")[2].strip() in kept
        ]
        if key is not None and not os.path.exists(os.path.expanduser(key)):  # noqa: PTH110, PTH111
            # Unlike `Path.exists`, this takes a typed key that is too long for a file name.
            typed = key.split(",") if "," in key else key
            key = ",".join(option for place, option in enumerate(typed) if place in step.places)
        return {"fixed": fixed, "key": key}
