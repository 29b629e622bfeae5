"""The list of commands, and how a run ends. Nothing heavy is imported until a command runs."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from ogive import __version__
from ogive.cli import commands
from ogive.cli.cluster import CONNECTIONS
from ogive.cli.families import with_families
from ogive.cli.output import tell
from ogive.errors import OgiveError, OgiveWarning

BAD_INPUT = 2
INTERRUPTED = 130

app = App(
    name="ogive",
    help="Item response theory, from a file of answers to a checked result.\n\n"
    "Example: ogive analyze example:checklist\n\n"
    "With any command, --families FILE.py runs that file, and uses the item families that it makes.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for rank, command in enumerate(commands.ALL):
    app.command(command, sort_key=rank)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status."""
    if arguments is None:
        # The process is ours and short. Scanning the libraries' many objects for cycles took a fifth of it.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        given = sys.argv[1:] if arguments is None else arguments
        with CONNECTIONS, warnings.catch_warnings(), with_families(given) as others:
            warnings.simplefilter("ignore", OgiveWarning)  # Each is also a note, which the command prints.
            app(others, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return INTERRUPTED
    except CycloptsError as error:
        return _refuse(f"{' '.join(str(error).split())} Use --help to see the options.")
    except OgiveError as error:
        return _refuse(str(error))
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _refuse("There is not enough memory for this job.")
    return 0


def _refuse(message: str) -> int:
    tell(f"Error: {message}")
    return BAD_INPUT
