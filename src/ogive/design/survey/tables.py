"""Which tables a survey covers, and what each is called."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeGuard
from urllib.parse import urlsplit

from ogive.data.responses import Responses
from ogive.design.survey.journal import is_results
from ogive.display.text import counted, distinct, listing
from ogive.errors import DataError

SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".json", ".jsonl", ".ndjson", ".parquet"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"),
)


def find_tables(paths: object, own: Iterable[Path]) -> tuple[dict[str, object], list[str]]:
    """Each table's source by its name, and notes. A file is an absolute `Path`, and none is among `own`."""
    if isinstance(paths, Mapping):
        named = {str(name): _path(each) if _is_path(each) else each for name, each in paths.items()}
        if len(named) < len(paths) or not named:
            raise DataError("A dict of tables needs one or more, each with a name of its own.")
        return named, []
    single = isinstance(paths, str | os.PathLike | Responses) or hasattr(paths, "shape")
    spared = {os.path.realpath(path) for path in own}
    sources: dict[object, object] = {}
    passed: list[str] = []
    for place, entry in enumerate(paths if isinstance(paths, Iterable) and not single else [paths]):
        if not _is_path(entry):
            sources[place] = entry
            continue
        for path in _expanded(_path(entry), passed, alone=single):
            if (real := os.path.realpath(path)) not in spared and not is_results(path):
                sources.setdefault(real, path)
    left_out = [name for name in passed if os.path.realpath(name) not in spared]
    notes = [
        f"Passed over {counted(len(left_out), 'subfolder or other file', 'subfolders or other files')}: "
        f"{listing([encodable(Path(name).name) for name in left_out], 5)}. "
        "To take them in, give their names or a glob such as 'data/**/*.csv'."
    ] * bool(left_out)
    if not sources:
        remedy = f"Give a folder, a glob or a list. A folder's tables end in {listing(SUFFIXES, 5)}."
        raise DataError(" ".join(["There are no tables to survey.", *notes, remedy]))
    return dict(zip(_names(list(sources.values())), sources.values(), strict=True)), notes


def encodable(text: str) -> str:
    """With escapes for the bytes of a file's name that are not UTF-8, which pandas could not hold."""
    return text.encode(errors="backslashreplace").decode()


def _is_path(entry: object) -> TypeGuard[str | os.PathLike[str]]:
    if isinstance(entry, str):
        return not entry.lower().startswith(("http://", "https://"))
    return isinstance(entry, os.PathLike)


def _path(entry: str | os.PathLike[str]) -> Path:
    """Absolute, since a worker may have another working folder."""
    return Path(os.path.expanduser(entry)).absolute()  # noqa: PTH111 (Path's raises on ~typo)


def _expanded(path: Path, passed: list[str], *, alone: bool) -> list[Path]:
    """The files that `path` stands for. What a folder holds besides tables is added to `passed`."""
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises where access is denied)
        try:
            entries = sorted(each for each in path.iterdir() if not each.name.startswith((".", "~$")))
        except OSError as error:
            raise DataError(f"The folder {path} cannot be read: {error.strerror}.") from error
        tables = [each for each in entries if each.name.lower().removesuffix(".gz").endswith(SUFFIXES)]
        tables = list(filter(_is_file, tables))
        passed += map(str, sorted(set(entries) - set(tables)))
        return tables
    if os.path.lexists(path):
        return [path]
    # The working folder's own name is no pattern.
    pattern = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    matches = sorted(map(_path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    if not matches and alone:
        raise DataError(f"{path} does not exist and matches no file. Give a folder, a glob or a list.")
    return list(filter(_is_file, matches)) if matches else [path]


def _is_file(path: Path) -> bool:
    """A broken link is a table that failed. A pipe would never end."""
    return os.path.isfile(path) or not os.path.exists(path)  # noqa: PTH110, PTH113


def _names(sources: list[object]) -> list[str]:
    """A file's path from the folder that holds them all, an address's last part, or a number."""
    folders = [source.parent.parts for source in sources if isinstance(source, Path)]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (these are tuples of whole names)
    names = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, Path):
            name = encodable("/".join(source.parts[shared:]))
        else:
            name = urlsplit(source).path.rpartition("/")[2] if isinstance(source, str) else ""
        names.append(name or f"table{number}")
    return distinct(names)
