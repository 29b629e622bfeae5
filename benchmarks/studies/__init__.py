"""Each module here times one feature and prints its own tables: `python -m benchmarks NAME`.

One that has peers leaves them out when given `--alone`.
"""

import argparse
import pkgutil
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def study_options(description: str, persons: int | None = None) -> argparse.Namespace:
    """`alone`, and `persons` for a study that gives a default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--alone", action="store_true", help="time ogive without any peers")
    if persons is not None:
        parser.add_argument("--persons", type=int, default=persons)
    return parser.parse_args()
