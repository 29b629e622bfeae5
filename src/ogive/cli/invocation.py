"""Commands that a user can copy: this run's, and the next steps that the findings suggest."""

import glob
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ogive.cli import families
from ogive.cli.models import each_item, model_parts
from ogive.cli.options import Estimation, Reading, free_items
from ogive.cli.structure import OWN_OPTIONS

if TYPE_CHECKING:
    from ogive.data.responses import Responses
    from ogive.diagnostics.checks.finding import Step


@dataclass(frozen=True)
class Invocation:
    """The data and the model that a command was given."""

    file: str
    model: str
    reading: Reading
    estimation: Estimation
    data: "Responses"

    def command(self, name: str, changes: Mapping[str, Any] | None = None) -> str:
        """`ogive name` with these options, but for `changes`."""
        model = None if self.model == "auto" or name == "compare" else self.model
        options = {"model": model, **asdict(self.reading), **asdict(self.estimation), **(changes or {})}
        # Trying out a step must not rewrite the bank, and needs nothing that only sped up this run.
        options |= dict.fromkeys(("bank", "start", "checkpoint"))
        if name == "compare":
            options |= dict.fromkeys(OWN_OPTIONS)
        words = ["ogive", name, self.file, *(f"{families.OPTION}={file}" for file in families.FILES)]
        for key, value in options.items():
            option = f"--{key.replace('_', '-')}"
            if isinstance(value, tuple):
                value = _joined(value)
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
        from ogive.data.testlets import unfolded
        from ogive.data.versions import joined
        from ogive.estimation.specifying.sharing import Sharing

        data = joined(self.data)
        wanted = step.options["items"]
        assert isinstance(wanted, tuple)
        part, key = data.only(wanted), self.reading.key
        kept, single = {"", *part.items}, set(unfolded(part.items, part.codings))
        test = list(unfolded(data.items, data.codings))
        changes: dict[str, Any] = {"items": tuple(name for name in test if name in single)}
        changes["testlets"] = [
            f"{name}={_joined(each.name for each in coding.parts)}"
            for name, coding in zip(part.items, part.codings, strict=True)
            if coding.parts
        ]
        if "=" in "".join(self.reading.n_options or ()):
            changes["n_options"] = [f"{_joined([name])}={n}" for name, n in part.n_options.items()]
        usual, special = model_parts(self.model)
        if special:
            models = each_item(data.items, usual, special)
            own = [f"{_joined([name])}={models[name]}" for name in part.items if models[name] != usual]
            changes["model"] = ",".join([usual, *own])
        free = Sharing.of(data, "scalar", free_items(self.estimation.free or [])).kinds
        changes["free"] = [
            f"{_joined([name])}={kind}".removesuffix("=every")
            for name in part.items
            for kind in sorted(free.get(name, ()))
        ]
        fixed = [
            text
            for text in self.estimation.fixed or ()
            if text.rpartition("=")[0].partition(":")[2].strip() in kept
        ]
        if key is not None and not os.path.exists(os.path.expanduser(key)):  # noqa: PTH110, PTH111
            # Unlike `Path.exists`, this takes a typed key that is too long for a file name.
            typed = key.split(",") if "," in key else key
            key = ",".join(option for name, option in zip(test, typed, strict=False) if name in single)
        return changes | {"fixed": fixed, "key": key}


def _joined(names: Iterable[str]) -> str:
    """Commas separate names, so a name that holds one goes as a glob."""
    return ",".join(glob.escape(name).replace(",", "?") if "," in name else name for name in names)
