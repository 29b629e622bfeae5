"""Where items have a version for each group, nobody took them all: a test is one group's form."""

import numpy as np

from ogive.arrays import Bools
from ogive.data.versions import sources
from ogive.estimation.result import Fit
from ogive.estimation.specifying.anchoring import anchors_among
from ogive.model.model import Model


def form(model: Model) -> Model:
    """The test as the reference group took it."""
    return model.in_group() if model.has_versions else model


def in_form(model: Model) -> Bools:
    """Which of the model's rows make up `form`."""
    own = model.trait.groups[model.trait.reference]
    return np.array([not coding.version or coding.version.group == own for coding in model.codings])


def source_of(model: Model) -> dict[str, str]:
    """For each row's name, that of the item in the data."""
    return dict(zip(model.names, sources(model.names, model.codings), strict=True))


def anchored(fit: Fit) -> list[str]:
    """The items that were held at an earlier calibration's values."""
    return list(anchors_among(fit.data, fit.arguments["anchors"]))


def group_name(label: object) -> str:
    """A group in a sentence or on a figure, where a bare number would read as a statistic."""
    return f"group {label}" if str(label).lstrip("-").replace(".", "").isdigit() else str(label)
