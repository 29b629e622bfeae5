"""Figures of a fit or a model. Each function gives a matplotlib `Figure`, which `savefig` writes to a file.

`items=` takes names, globs or ranges. `highlight=` names the items to pick out among many, by default those
whose status is not "ok". `ax=` draws on your own Axes, and `span=` sets the two ends of the trait axis.
"""

from ogive.reporting.plot.catalogue import *  # noqa: F403
from ogive.reporting.plot.catalogue import __all__ as __all__
