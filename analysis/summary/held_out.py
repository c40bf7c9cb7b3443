"""How well each cell predicts held-out observations, beside a baseline that knows only each column's marginal."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from thali.analysis.inputs import Run
from thali.core.study import Condition


def compare_on_held_out(run: Run) -> pd.DataFrame | None:
    """The `held_out` table: a row for each cell and condition, over all its folds. None if nothing is held out."""
    folds = {name: stimuli for name, stimuli in run.study.conditions.items() if stimuli.held_out}
    if not folds:
        return None
    cells, predictions = run.table("cells", None), run.table("predictions", None)
    predictions = predictions[predictions["complete"]]
    parts = []
    for condition, items in held_out_items(folds).groupby("whole", sort=False):
        own = predictions.merge(items[["condition", "item"]].reset_index(names="place"))
        logs = own.pivot(index="cell", columns="place", values="log_predictive")
        scores = score(logs.reindex(index=cells["cell"], columns=items.index).to_numpy(float), items)
        parts.append(cells[["cell", *run.axes]].assign(condition=condition, n_held_out=len(items), **scores))
    return pd.concat(parts, ignore_index=True)


def held_out_items(folds: Mapping[str, Condition]) -> pd.DataFrame:
    """Each one's `baseline` log probability, its `outcome` if it is binary, and the `unit` (row or entity) it is of."""
    return pd.concat(
        [
            pd.DataFrame(_links(stimuli) if stimuli.train.relations else _entries(stimuli)).assign(
                whole=stimuli.fold_of, condition=name, item=stimuli.test_names[-stimuli.held_out :]
            )
            for name, stimuli in folds.items()
        ],
        ignore_index=True,
    )


def score(logs: np.ndarray, items: pd.DataFrame) -> dict[str, Any]:
    """From log probabilities (cells, items). A cell that lacks any has no scores, since they would not compare."""
    baseline, outcome = items["baseline"].to_numpy(), items["outcome"].to_numpy()
    units = pd.factorize(items["unit"] if items["unit"].notna().all() else items.index)[0]
    means = logs.mean(1)
    scores: dict[str, Any] = {"log_probability": means, "se": _clustered_error(logs, units)}
    scores["baseline"] = baseline.mean()
    with np.errstate(invalid="ignore"):
        best = logs[np.nan_to_num(means, nan=-np.inf).argmax()]
        for name, difference in {"gain": logs - baseline, "behind": best - logs}.items():
            scores |= {name: difference.mean(1), f"{name}_se": _clustered_error(difference, units)}
    return scores | {"auc": _auc(logs, outcome), "baseline_auc": _auc(baseline[None], outcome)[0]}


def _clustered_error(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Of each row's mean, treating the units as the sample: observations of one object are not independent."""
    count = units.max() + 1
    with np.errstate(invalid="ignore"):
        totals = np.array([np.bincount(units, row - row.mean()) for row in values])
    return np.sqrt((totals**2).sum(1) * count / (count - 1 or np.nan)) / len(units)


def _auc(logs: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """The chance that a binary 1 was thought likelier to be 1 than a 0 was."""
    binary = ~np.isnan(outcome)
    ones, given = outcome[binary] == 1, np.exp(logs[:, binary])
    if ones.all() or not ones.any():
        return np.full(len(logs), np.nan)
    ranks = stats.rankdata(np.where(ones, given, 1 - given).round(12), axis=1)
    return (ranks[:, ones].mean(1) - (ones.sum() + 1) / 2) / (~ones).sum()


def _links(stimuli: Condition) -> dict[str, np.ndarray]:
    """The baseline is each relation's share of links, by Laplace's rule."""
    assert stimuli.test is not None
    train, asked = stimuli.train.values, stimuli.test.values[-stimuli.held_out :]
    counts = np.ones((len(stimuli.train.relations), 2))
    np.add.at(counts, (train[:, 0], train[:, -1]), 1)
    baseline = np.log(counts / counts.sum(1, keepdims=True))[asked[:, 0], asked[:, -1]]
    domain = np.array([relation.domains[0] for relation in stimuli.train.relations])[asked[:, 0]]
    return {
        "baseline": baseline,
        "outcome": asked[:, -1].astype(float),
        "unit": asked[:, 1] * len(stimuli.train.domains) + domain,
    }


def _entries(stimuli: Condition) -> Iterator[dict[str, float]]:
    """Of a table, or the outputs of a function, whose held-out points belong to no training row."""
    assert stimuli.test is not None
    for place in range(-stimuli.held_out, 0):
        at = np.flatnonzero(~np.isnan(stimuli.test.values[place]))[-1]
        column, value, seen = stimuli.train.columns[at], stimuli.test.values[place, at], stimuli.train.values[:, at]
        seen = seen[~np.isnan(seen)]
        if column.type == "continuous":
            baseline = _log_density(value, seen)
        else:
            baseline = np.log(((seen == value).sum() + 1) / (len(seen) + (len(column.levels) or 2)))
        unit = np.nan if stimuli.test.extends is None else stimuli.test.extends[place]
        yield {"baseline": baseline, "outcome": value if column.type == "binary" else np.nan, "unit": unit}


def _log_density(value: float, seen: np.ndarray) -> float:
    """Student's t: a normal's predictive density when its mean and variance are unknown."""
    if len(seen) < 2 or not np.ptp(seen):
        return np.nan
    return float(stats.t.logpdf(value, len(seen) - 1, seen.mean(), seen.std(ddof=1) * np.sqrt(1 + 1 / len(seen))))
