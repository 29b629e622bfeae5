"""`--figure`: a command's picture, in a file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ogive.cli.output import tell
from ogive.errors import DataError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAKER_FIELDS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}


@dataclass(frozen=True)
class FigureFile:
    """It is signed by its `maker`, so that a command replaces no file but its own earlier figure."""

    path: Path
    maker: str

    @classmethod
    def checked(cls, name: str | None, command: str, other_output: str | None = None) -> FigureFile | None:
        """Refuse before the long run."""
        if name is None:
            return None
        path, maker = Path(name).expanduser(), f"ogive {command}"
        if path.suffix.lower() not in _MAKER_FIELDS or not path.parent.is_dir():
            raise DataError(f"--figure is {path}. Give a .png, .svg or .pdf file in a folder that exists.")
        marks = (f"Software\0{maker}", f"<dc:title>{maker}</dc:title>", f"/Creator ({maker})")
        content = path.read_bytes() if path.is_file() else b""
        taken = other_output is not None and path.resolve() == Path(other_output).expanduser().resolve()
        if taken or (os.path.lexists(path) and not any(mark.encode() in content for mark in marks)):
            raise DataError(f"--figure would replace {path}, which is no figure of {maker}. Give a new name.")
        return cls(path, maker)

    def write(self, figure: Figure) -> None:
        figure.savefig(self.path, metadata={_MAKER_FIELDS[self.path.suffix.lower()]: self.maker})
        tell(f"Wrote {self.path}")
