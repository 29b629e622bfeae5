"""Each module here times one feature and prints its own tables: `python -m benchmarks NAME`.

One that has peers leaves them out when given `--alone`.
"""

import argparse
import pkgutil
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def study_options(description: str, **defaults: int) -> argparse.Namespace:
    """`alone`, and a whole number for each of the `defaults`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--alone", action="store_true", help="time ogive without any peers")
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    return parser.parse_args()
