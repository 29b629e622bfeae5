"""Results whose attributes can also be looked up by name."""

from typing import Any

from ogive.display.document import Displayable


class Keyed(Displayable):
    """`result["name"]` is `result.name`."""

    def __getitem__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self, name):
            raise KeyError(name)
        return getattr(self, name)
