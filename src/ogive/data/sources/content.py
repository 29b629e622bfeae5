"""The bytes of a path, of standard input or of an address, unpacked and within the limits."""

import gzip
import io
import math
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from ogive.data import limits
from ogive.errors import DataError

_STEP = 1 << 22


def fetch(source: str | os.PathLike[str]) -> tuple[bytes, str]:
    """The content, and what messages call it."""
    if source == "-":
        name = "Standard input"
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("Nothing is piped to standard input. Pipe a table in, or give a file's path.")
        content = b"".join(_pieces(sys.stdin.buffer.read, name))
    elif isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        content, name = _download(source)
    else:
        name = os.fspath(source)
        content = _read_path(Path(os.path.expanduser(name)), name)  # noqa: PTH111 (Path's raises on ~typo)
    return _unpack(content, name) if content.startswith(b"\x1f\x8b") else content, name


def as_utf8(content: bytes, name: str) -> bytes:
    """Text in UTF-8, UTF-16 or Windows-1252, as UTF-8."""
    if not content.isascii():
        from charset_normalizer import from_bytes

        # Codes and short names are no language, so the order decides and not how natural the text looks.
        order = ["utf_8", "utf_16", "cp1252"]
        matches = from_bytes(content, cp_isolation=order, threshold=math.inf, preemptive_behaviour=False)
        match = min(matches, key=lambda each: order.index(each.encoding), default=None)
        content = b"\0" if match is None else str(match).encode()
    if b"\0" in content:
        raise DataError(
            f"{name} holds bytes, such as NUL, that are not text in UTF-8, UTF-16 or Windows-1252, and is no "
            "Excel, SPSS, Stata, SAS or Parquet file. Save it as one of these, such as 'CSV UTF-8' in Excel."
        )
    return content


def _pieces(read: Callable[[int], bytes], name: str) -> Iterator[bytes]:
    size = 0
    while piece := read(_STEP):
        limits.check_bytes(size := size + len(piece), name)
        yield piece


def _read_path(path: Path, name: str) -> bytes:
    try:
        if path.is_dir() or not path.exists():
            reason = "is a folder" if path.exists() else "does not exist"
            raise DataError(f"{name} {reason}. Give the path of a file.")
        limits.check_bytes(path.stat().st_size, name)
        with path.open("rb") as file:  # A pipe has no size to check in advance.
            return file.read() if path.is_file() else b"".join(_pieces(file.read, name))
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror or error}.") from error


def _unpack(content: bytes, name: str) -> bytes:
    try:
        # Measuring first keeps a file that is over the limit from ever being held.
        size = sum(map(len, _pieces(gzip.GzipFile(fileobj=io.BytesIO(content)).read, name)))
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name} is a damaged or incomplete gzip file. Save or download it again.") from error


def _download(address: str) -> tuple[bytes, str]:
    from http.client import HTTPException
    from urllib import request

    # Unlike the default opener, this one follows no redirect to another protocol.
    opener = request.OpenerDirector()
    for handler in (
        request.ProxyHandler,
        request.UnknownHandler,
        request.HTTPHandler,
        request.HTTPSHandler,
        request.HTTPRedirectHandler,
        request.HTTPDefaultErrorHandler,
        request.HTTPErrorProcessor,
    ):
        opener.add_handler(handler())
    name, pieces, deadline = "The address", [], time.monotonic() + limits.DOWNLOAD_SECONDS
    try:
        parts = urlsplit(address)
        name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # The rest may be secret.
        if parts.username:
            raise ValueError("addresses with a login are not supported")
        with opener.open(address, timeout=limits.SILENCE_SECONDS) as response:
            limits.check_bytes(response.length or 0, name)
            for piece in _pieces(response.read1, name):
                pieces.append(piece)
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it took over {limits.DOWNLOAD_SECONDS:g} seconds")
            if response.length:
                raise ConnectionError("the connection closed before the end")
    except DataError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, request.HTTPError):
            error.close()
        raise DataError(
            f"{name} cannot be downloaded ({error}). Check the address, or save the file and give its path."
        ) from error
    return b"".join(pieces), name
