"""Commands that a user can copy: this run's, and the next steps that the findings suggest."""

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
            if isinstance(value, tuple) and not any("," in item for item in value):
                value = ",".join(value)
            if isinstance(value, bool):
                words += [option] * value
            elif value is not None:
                words += [
                    f"{option}={text}" for text in (value if isinstance(value, list | tuple) else [value])
                ]
        return shlex.join(words)

    def step(self, step: "Step") -> str:
        """The step as a command, or as a call where no command does it."""
        return self.command(step.command, step.options) if step.command else step.call
