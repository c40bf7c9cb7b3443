"""Each cell's fit to people: pooled, by chain, by condition and by kind of argument."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thali.analysis.schemas import stack
from thali.analysis.stats import correlation
from thali.analysis.summary.arguments import argument_sets
from thali.analysis.summary.human import ITEM, People
from thali.core.study import Condition

CORRELATIONS = {"pearson_r": correlation.pearson, "spearman_rho": correlation.spearman}


def fit_cells(
    people: People,
    pooled: pd.DataFrame,
    by_chain: pd.DataFrame,
    complete: pd.Series,
    conditions: Mapping[str, Condition],
) -> dict[str, pd.DataFrame]:
    """A cell that lacks a prediction for any item that people judged gets no statistics: they would not compare."""
    means, n_cells = people.means["mean"].to_numpy(), len(complete)
    judged = pd.MultiIndex.from_frame(people.means[ITEM].astype(str))
    chain_places, chains = pd.factorize(by_chain["chain"], sort=True)

    def spread_out(frame: pd.DataFrame, column: str, places: np.ndarray, width: int) -> np.ndarray:
        items = judged.get_indexer(pd.MultiIndex.from_frame(frame[ITEM].astype(str)))
        array, kept = np.full((n_cells, width, len(means)), np.nan), items >= 0
        array[frame["row"].to_numpy()[kept], places[kept], items[kept]] = frame[column].to_numpy()[kept]
        return array

    predicted = spread_out(pooled, "predicted", np.zeros(len(pooled), int), 1)[:, 0]
    alone, without = (spread_out(by_chain, column, chain_places, len(chains)) for column in ("alone", "without"))

    fit: dict[str, Any] = {"row": np.arange(n_cells), "complete": complete.to_numpy()}
    fit |= _correlations(predicted, without, means) | _line(predicted, means) | _trials(predicted, people)
    fit |= {"noise_ceiling": people.noise_ceiling, "n_items": len(means)}

    rows, places = np.nonzero(~np.isnan(alone).any(-1))
    chain_fit = _scores(alone[rows, places], means).assign(row=rows, chain=chains[places])
    by_condition = [
        _scores(predicted[:, items], means[items]).assign(row=np.arange(n_cells), condition=name, n_items=len(items))
        for name, items in people.means.groupby("condition", observed=True).indices.items()
    ]
    by_argument = [
        pd.DataFrame(_correlations(predicted[:, items], without[..., items], means[items])).assign(
            row=np.arange(n_cells), condition=name, arguments=kind, n_items=len(items)
        )
        for (name, kind), items in argument_sets(conditions, people.means).items()
    ]
    tables = {"fit": pd.DataFrame(fit), "chain_fit": chain_fit, "condition_fit": stack(by_condition, ["row"], ["row"])}
    return tables | ({"argument_fit": stack(by_argument, ["row"], ["row"])} if by_argument else {})


def _correlations(predicted: np.ndarray, without: np.ndarray, means: np.ndarray) -> dict[str, Any]:
    """With their intervals, and the jackknife's errors from the responses `without` each chain."""
    found: dict[str, Any] = {}
    for name, correlate in CORRELATIONS.items():
        found[name] = correlate(predicted, means)
        interval = correlation.correlation_interval(found[name], len(means), ranks=name == "spearman_rho")
        found[f"{name}_low"], found[f"{name}_high"] = interval
        left_out = pd.DataFrame(correlate(without, means))
        found[f"{name}_mcse"] = left_out.sem(axis=1) * (left_out.count(axis=1) - 1)
    return found


def _scores(predicted: np.ndarray, means: np.ndarray) -> pd.DataFrame:
    scores = {name: correlate(predicted, means) for name, correlate in CORRELATIONS.items()}
    return pd.DataFrame(scores | {"rmse": _line(predicted, means)["rmse"]})


def _line(predicted: np.ndarray, means: np.ndarray) -> dict[str, np.ndarray]:
    intercept, slope, squared_error = correlation.rising_line(predicted, means, np.ones(len(means)))
    if len(means) < correlation.FEWEST_ITEMS:
        squared_error = squared_error * np.nan
    low, high = correlation.rmse_interval(squared_error, len(means))
    rmse = np.sqrt(squared_error / len(means))
    return {"intercept": intercept, "slope": slope, "rmse": rmse, "rmse_low": low, "rmse_high": high}


def _trials(predicted: np.ndarray, people: People) -> dict[str, Any]:
    log_likelihood, known = np.full(len(predicted), np.nan), np.isfinite(predicted).all(-1)
    if people.trials is None:
        return {"log_likelihood": log_likelihood, "n_trials": None}
    score = correlation.logistic_log_likelihood if people.binary else correlation.normal_log_likelihood
    log_likelihood[known] = score(predicted[known], people.trials)
    return {"log_likelihood": log_likelihood, "n_trials": people.trials["count"].sum()}
