"""Draws in the form that ArviZ reads."""

import numpy as np
import xarray as xr

from thali.analysis.inputs import Batch
from thali.analysis.summary.layout import chain_draws


def to_arviz(batch: Batch, cell: int, condition: str) -> xr.DataTree:
    """One cell's draws in one condition, as a tree whose `posterior` group has dimensions `chain` and `draw`."""
    chains, draws = chain_draws(batch, cell, condition)
    if not draws:
        raise ValueError(f"no draws are stored for condition {condition!r} in cell {cell}")
    variables = {name: (("chain", "draw"), values) for name, values in draws.items()}
    coordinates = {"chain": chains, "draw": np.arange(next(iter(draws.values())).shape[1])}
    attributes = {"inference_library": "thali", "cell": cell, "condition": condition}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables, coordinates, attributes)})
