"""The errors and warnings that ogive raises."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

Result = TypeVar("Result")


class OgiveError(Exception):
    """Base of every error that ogive raises on purpose. The message names the cause and the remedy."""


class DataError(OgiveError, ValueError):
    """The input cannot be read as it stands."""


class ModelError(OgiveError, ValueError):
    """The model cannot be fitted or used as asked."""


class OgiveWarning(UserWarning):
    """Base of every warning that ogive gives."""


class ConvergenceWarning(OgiveWarning):
    """Estimation ended somewhere other than at a finite maximum."""


class DataWarning(OgiveWarning):
    """The data limit what the results can mean."""


def quietly() -> AbstractContextManager[object]:
    """Within it ogive gives no warning. For inner fits, whose notes still say what the warnings would."""
    return warnings.catch_warnings(action="ignore", category=OgiveWarning)


def attempt(analysis: Callable[[], Result]) -> Result | str:
    """A side analysis, or the reason that there is none. It neither stops the main one nor warns again."""
    try:
        with quietly():
            return analysis()
    except OgiveError as error:
        return str(error)
