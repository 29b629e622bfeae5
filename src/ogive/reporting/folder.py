"""The folder of results. Its `results.json` lists the checksum of each file that ogive wrote beside it."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from ogive.errors import OgiveError
from ogive.reporting.exports import json_text

RESULTS = "results.json"
_FORMAT = "ogive-results"


def check_writable(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse if writing `names` would replace an input, or anything but ogive's own unchanged files."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise OgiveError(f"{folder} is a file. Give a folder with --out.")
    checksums = _checksums(folder / RESULTS)
    ours = unchanged(folder, checksums or {})
    inputs = [path for path in inputs if path.exists()]
    for path in (folder / name for name in [*names, RESULTS]):
        if not os.path.lexists(path):
            continue
        if path.exists() and any(path.samefile(each) for each in inputs):
            raise OgiveError(
                f"The results would overwrite the input, {path}. Choose another folder with --out."
            )
        is_record = path.name == RESULTS and checksums is not None and not path.is_symlink()
        if not (is_record or path.name in ours):
            raise OgiveError(
                f"{path} was not written by ogive, or has been changed since, and will not be overwritten. "
                "Move it, or choose another folder with --out."
            )


def write_results(
    folder: Path, files: Mapping[str, bytes], record: Mapping[str, object], inputs: Sequence[Path] = ()
) -> None:
    """Write `files`, and `record` as results.json: all of them or, on any failure, none.

    An earlier run's other files go, unless edited since, so that the folder never mixes two analyses.
    """
    checksums = {name: checksum(content) for name, content in files.items()}
    contents = {**files, RESULTS: json_text({"format": _FORMAT, **record, "files": checksums}).encode()}
    earlier = unchanged(folder, _checksums(folder / RESULTS) or {})
    check_writable(folder, [*files, *earlier], inputs)
    replace_files(folder, contents, earlier)


def unchanged(folder: Path, checksums: Mapping[str, str]) -> set[str]:
    """The names of the plain files in `folder` itself that still have these checksums."""
    paths = {name: folder / name for name in checksums if name == Path(name).name}
    return {
        name
        for name, path in paths.items()
        if path.is_file() and not path.is_symlink() and checksum(path.read_bytes()) == checksums[name]
    }


def replace_files(folder: Path, contents: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """Write `contents` and remove the `outdated` files or, on any failure, leave `folder` as it was."""
    names = list(dict.fromkeys([*outdated, *contents]))
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".ogive-", dir=folder) as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        new.mkdir()
        old.mkdir()
        for name, content in contents.items():
            (new / name).write_bytes(content)
        try:
            for name in names:
                if (folder / name).exists():
                    (folder / name).rename(old / name)
                if name in contents:
                    (new / name).rename(folder / name)
        except BaseException:
            for name in names:
                if (old / name).exists():
                    (old / name).replace(folder / name)
                elif name in contents and not (new / name).exists():
                    (folder / name).unlink()
            raise


def checksum(content: bytes) -> str:
    return sha256(content).hexdigest()


def _checksums(path: Path) -> dict[str, str] | None:
    """What an earlier run wrote, or None if `path` is not a record of one."""
    try:
        record = json.loads(path.read_bytes())
        return dict(record["files"]) if record["format"] == _FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
