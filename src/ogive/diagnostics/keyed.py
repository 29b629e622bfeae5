"""Results whose attributes can also be looked up by name."""

from inspect import ismethod
from typing import Any

from ogive.display.document import Displayable


class Keyed(Displayable):
    """`result["name"]` is `result.name`."""

    def __getitem__(self, name: str) -> Any:
        public = isinstance(name, str) and not name.startswith("_") and hasattr(self, name)
        if not public or ismethod(value := getattr(self, name)):
            raise KeyError(name)
        return value
