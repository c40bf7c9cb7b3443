"""Predictions of a target and the values behind them, pooled over replicates: `forecasts`, `inner`, `expectations`."""

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.schemas import long_frame, stack
from thali.analysis.stats.montecarlo import standard_error
from thali.analysis.summary.layout import BatchLayout, StackedDraws, numbers


def _error(by_chain: np.ndarray, block: StackedDraws) -> np.ndarray:
    alone_and_exact = block.method == "exact" and by_chain.shape[-1] == 1
    return np.zeros(by_chain.shape[:-1]) if alone_and_exact else standard_error(by_chain)


def _by_chain(block: StackedDraws) -> np.ndarray:
    """(series, places in the stored list, chains)"""
    return block.draws[block.source, 0].swapaxes(1, 2)


def pool_forecasts(layout: BatchLayout, forecasts: pa.Table) -> pd.DataFrame:
    parts = []
    for block in layout.blocks(
        forecasts, "log_probabilities", numbers(forecasts["level"]), np.zeros(len(forecasts), int)
    ):
        chances = np.exp(_by_chain(block))
        keys = {"group": block.group[:, None], "trial": np.arange(chances.shape[1]), "level": block.label[:, None]}
        pooled = {"probability": chances.mean(-1), "mcse": _error(chances, block), "n_chains": chances.shape[-1]}
        parts.append(long_frame(keys | pooled))
    order = ["group", "trial", "level"]
    return layout.describe(stack(parts, [*order, "probability", "mcse", "n_chains"], order))


def pool_inner(layout: BatchLayout, inner: pa.Table) -> pd.DataFrame:
    names, labels = np.unique(np.array(inner["name"].to_pylist(), object), return_inverse=True)
    parts = []
    for block in layout.blocks(inner, "values", labels, np.zeros(len(inner), int)):
        values = _by_chain(block)
        keys = {"group": block.group[:, None], "trial": np.arange(values.shape[1]), "name": names[block.label, None]}
        with np.errstate(invalid="ignore", over="ignore"):
            mean = values.mean(-1)
            mcse = np.where(np.isnan(mean), np.nan, _error(values, block))
        parts.append(long_frame(keys | {"mean": mean, "mcse": mcse, "n_chains": values.shape[-1]}))
    order = ["group", "name", "trial"]
    return layout.describe(stack(parts, [*order, "mean", "mcse", "n_chains"], order))


def pool_expectations(layout: BatchLayout, expectations: pa.Table) -> pd.DataFrame:
    """Over chains, the variance is E[sd²] + Var[mean]."""
    zeros, parts = np.zeros(len(expectations), int), []
    blocks = (layout.blocks(expectations, column, zeros, zeros) for column in ("mean", "sd"))
    for block, spreads in zip(*blocks, strict=True):
        means = _by_chain(block)
        mean = means.mean(-1)
        variances = _by_chain(spreads) ** 2 + (means - mean[..., None]) ** 2
        sd = np.sqrt(variances.mean(-1))
        columns = {
            "group": block.group[:, None],
            "position": np.arange(means.shape[1]),
            "mean": mean,
            "mean_mcse": _error(means, block),
            "sd": sd,
            "sd_mcse": _error(variances, block) / np.where(sd > 0, 2 * sd, 1),
            "n_chains": means.shape[-1],
        }
        parts.append(long_frame(columns))
    order = ["group", "position"]
    return layout.describe(stack(parts, [*order, "mean", "mean_mcse", "sd", "sd_mcse", "n_chains"], order))
