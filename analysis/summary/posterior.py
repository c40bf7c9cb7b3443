"""Summaries of traced quantities: the `posterior` and `feature_counts` tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.schemas import stack
from thali.analysis.stats.montecarlo import error_of_log_mean, error_of_mean, log_mean_exp
from thali.analysis.stats.verdicts import diagnose, objections, settle
from thali.analysis.summary.evidence import doubt_evidence
from thali.analysis.summary.forms import compare_forms, with_pooled_forms
from thali.analysis.summary.layout import BatchLayout, StackedDraws, numbers

STATISTICS = ["mean", "sd", "low", "high", "mcse", "ess_bulk", "r_hat", "verdict", "n_chains"]


class Quantities(NamedTuple):
    posterior: pd.DataFrame
    feature_counts: pd.DataFrame
    n_features_mean: np.ndarray  # of each member
    objections: pd.DataFrame  # each group, with the `objection` to resting an effect on it, or null
    forms: pd.DataFrame


def summarise_quantities(layout: BatchLayout, draws: pa.Table, steps: pa.Table) -> Quantities:
    n_features_mean = np.full(len(layout.members), np.nan)
    summaries, counts = [], []
    names = draws["quantity"].cast(pa.string()).to_pandas()
    kinds = pd.DataFrame({"quantity": names, "estimate": numbers(draws["estimate"], False)})
    for (quantity, estimate), rows in kinds.groupby(["quantity", "estimate"]).indices.items():
        zeros = np.zeros(len(rows), int)
        for block in layout.blocks(draws.take(rows), "values", zeros, zeros):
            values = block.draws[:, 0]
            method = "particles" if estimate and block.method == "chain" else block.method
            with np.errstate(invalid="ignore"):
                is_unbiased = estimate and quantity == "log_evidence" and block.method != "chain"
                statistics = _statistics(values, method, evidence=is_unbiased)
                if quantity == "n_features":
                    n_features_mean[block.members] = values.mean(-1)[block.source]
                    counts.append(_distribution(block))
            summaries.append(statistics.iloc[block.source].assign(group=block.group, quantity=quantity))
    posterior = stack(summaries, ["group", "quantity", *STATISTICS], ["group", "quantity"])
    common_starts = layout.members["done"] & ~numbers(layout.tasks["random_start"], False)
    began_apart = np.bincount(layout.members["group"], common_starts) == 0
    groups = layout.groups.assign(objection=_objections(layout, posterior, began_apart))
    posterior["verdict"] = settle(posterior, began_apart)
    forms = compare_forms(layout, draws)
    posterior = with_pooled_forms(doubt_evidence(layout, posterior, steps), forms)
    feature_counts = stack(counts, ["group", "n_features", "probability"], ["group", "n_features"])
    return Quantities(layout.describe(posterior), layout.describe(feature_counts), n_features_mean, groups, forms)


def _objections(layout: BatchLayout, posterior: pd.DataFrame, began_apart: np.ndarray) -> pd.Series:
    """Markov chains that trace nothing have no draws to be judged by."""
    is_chain = layout.is_chain.groupby(layout.members["group"]).any()
    found = objections(posterior, began_apart).astype(object).reindex(is_chain.index)
    return found.mask(is_chain & ~is_chain.index.isin(posterior["group"]), "too short")


def _statistics(draws: np.ndarray, method: str, *, evidence: bool) -> pd.DataFrame:
    pooled = draws.reshape(len(draws), -1)
    low, high = np.quantile(pooled, [0.025, 0.975], axis=1, method="inverted_cdf")
    frame = pd.DataFrame(
        {
            # A filter's evidence is unbiased, and its logarithm is not.
            "mean": log_mean_exp(pooled) if evidence else pooled.mean(1),
            "sd": (pooled - pooled[:, :1]).std(1, ddof=1) if pooled.shape[1] > 1 else np.nan,
            "low": low,
            "high": high,
            "mcse": error_of_log_mean(draws, method) if evidence else error_of_mean(draws, method),
            "ess_bulk": np.nan,
            "r_hat": np.nan,
            "verdict": np.where(
                np.isfinite(pooled).all(1), "exact" if method == "exact" else "replicates", "not finite"
            ),
            "n_chains": draws.shape[1],
        }
    )
    if method == "chain":
        frame = frame.assign(**diagnose(draws)._asdict())
        frame.loc[frame["verdict"] == "constant", ["sd", "mcse"]] = 0.0
        frame["mcse"] = frame["mcse"].mask(frame["verdict"].isin(["duplicated", "not finite"]))
    return frame


def _distribution(block: StackedDraws) -> pd.DataFrame:
    pooled = block.draws.reshape(len(block.draws), -1)
    counts = pd.DataFrame({"source": np.repeat(np.arange(len(pooled)), pooled.shape[1]), "n_features": pooled.ravel()})
    counts = counts[counts["n_features"] % 1 == 0]
    shares = (counts.value_counts(sort=False) / pooled.shape[1]).rename("probability").reset_index()
    return pd.DataFrame({"group": block.group, "source": block.source}).merge(shares, on="source")
