"""How much of a test belongs to its general factor (Rodriguez, Reise & Haviland, 2016)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.errors import ModelError
from ogive.model.factors import FactorModel, family_of, is_bifactor, standardised
from ogive.model.model import HasModel, Model, model_of

if TYPE_CHECKING:
    import pandas as pd


def bifactor_indices(fit: Model | HasModel) -> pd.DataFrame:
    """One row per factor of a bifactor or testlet model, the general one first, from standardised loadings.

    `ecv` is the factor's share of all the common variance. `omega` is the share of variance that the factors
    explain in the sum of its `items`, and `omega_h` the share that it explains alone. An item that runs
    against the general factor is counted as reversed. With groups, these are the reference group's.
    """
    import pandas as pd

    model = model_of(fit, several=True)
    if not isinstance(model, FactorModel) or not is_bifactor(model.sets, model.trait):
        raise ModelError(
            f"Explained common variance and omega hierarchical need a bifactor or testlet model, not this "
            f"{model.title} model. Fit one with factors=ogive.Bifactor(...)."
        )
    found = np.vstack([standardised(each, model.trait) for each in model.sets])
    loadings = found[:, :-1] * np.where(found[:, :1] < 0, -1, 1)
    loads = [np.isin(range(len(model.factors)), family_of(each).factors) for each in model.sets]
    members = np.repeat(loads, [len(each.items) for each in model.sets], axis=0).T
    explained = (members @ loadings) ** 2
    variances = explained.sum(axis=1) + members @ (1 - found[:, -1])
    columns = {
        "items": members.sum(axis=1),
        "ecv": (loadings**2).sum(axis=0) / (loadings**2).sum(),
        "omega": explained.sum(axis=1) / variances,
        "omega_h": explained.diagonal() / variances,
    }
    return pd.DataFrame(columns, pd.Index(model.factors, name="factor"))
