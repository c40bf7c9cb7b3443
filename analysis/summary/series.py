"""Pools a statistic that is computed from each stored draw, such as its match with a known answer."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.schemas import stack
from thali.analysis.stats.montecarlo import error_of_mean
from thali.analysis.summary.layout import BatchLayout


def pool_series(layout: BatchLayout, series: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each group's `value`, `error` and `n_chains`, from the draws of each task, by its key."""
    keys = pa.array(list(series), layout.tasks["key"].type)
    table = pa.table(
        {"key": keys, "values": pa.array([v.astype(float) for v in series.values()], pa.list_(pa.float64()))}
    )
    zeros, parts = np.zeros(len(table), int), []
    for block in layout.blocks(table, "values", zeros, zeros):
        draws = block.draws[:, 0]
        value, error = draws.mean((1, 2))[block.source], error_of_mean(draws, block.method)[block.source]
        parts.append(pd.DataFrame({"group": block.group, "value": value, "error": error, "n_chains": draws.shape[1]}))
    return layout.describe(stack(parts, ["group", "value", "error", "n_chains"], ["group"]))
