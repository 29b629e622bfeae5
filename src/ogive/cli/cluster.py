"""The connection that --scheduler asks for, which lasts as long as the command."""

from contextlib import ExitStack
from typing import Any

from ogive.errors import OgiveError

CONNECTIONS = ExitStack()
_PATIENCE_SECONDS = 10


def connect(address: str) -> Any:
    """A `dask.distributed.Client`."""
    try:
        from distributed import Client
    except ImportError:
        raise OgiveError("--scheduler needs Dask. Install it with: pip install 'ogive[dask]'") from None
    remedy = "Start one with `dask scheduler`, and give the address that it prints."
    if not address.strip():
        raise OgiveError(f"--scheduler has no address. {remedy}")
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError):
        raise OgiveError(f"No Dask scheduler answers at {address}. {remedy}") from None
    CONNECTIONS.callback(client.close)
    return client
