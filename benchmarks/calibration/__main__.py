"""`python -m benchmarks.calibration [part ...]`: run the named parts, or all of them."""

import argparse
import pkgutil
import warnings
from importlib import import_module
from pathlib import Path

import ogive

PARTS = sorted(
    {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])} - {"__main__", "harness"}
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := sorted(set(parts) - set(PARTS)):
        parser.error(f"there is no part {unknown[0]!r}. Choose from {', '.join(PARTS)}.")
    warnings.simplefilter("ignore", ogive.OgiveWarning)
    for part in parts:
        print(f"\n## {part}", flush=True)
        import_module(f"benchmarks.calibration.{part}").main()


if __name__ == "__main__":
    main()
