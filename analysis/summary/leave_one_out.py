"""A run's fit without the optimism of choosing: each mean is predicted by a cell and a line chosen without it."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.stats import correlation
from thali.analysis.summary.arguments import judges_only_arguments
from thali.analysis.summary.human import ITEM, item_responses, judged_table, summarise_people

FEWEST_MEANS = correlation.FEWEST_ITEMS + 1
VALUES_AT_ONCE = 500_000
TIED = 1e-9  # of the means' sum of squares: cells that fit this much alike are equally good, and the first is taken


def leave_one_out(run: Run, among: Sequence[int] | None = None) -> pd.DataFrame | None:
    """The `leave_one_out` table, over the complete cells that have a fit. None if there is none, or too few means.

    Arguments have none either, since one line does not serve both their kinds.
    """
    if (human := item_responses(run.study.human)) is None or judges_only_arguments(run.study):
        return None
    means, fit = summarise_people(human).means, run.table("fit", among)
    cells = fit["cell"][fit["complete"] & fit["pearson_r"].notna()].to_numpy()
    if len(means) < FEWEST_MEANS or not len(cells):
        return None
    judged = pd.MultiIndex.from_frame(means[ITEM].astype(str))
    batches = (
        run.table(judged_table(run.study), part.tolist())
        .pivot(index="cell", columns=ITEM, values="predicted")
        .reindex(columns=judged)
        for part in np.array_split(cells, min(len(cells), -(-len(cells) * len(means) // VALUES_AT_ONCE)))
    )
    chosen = predict_each(batches, means["mean"].to_numpy(float))
    table = pd.concat([judged.to_frame(index=False), means["mean"], chosen], axis=1)
    table = table.merge(fit[["cell", *run.axes]], how="left")
    return table[["cell", *run.axes, *ITEM, "mean", "predicted", "slope"]]


def predict_each(batches: Iterable[pd.DataFrame], means: np.ndarray) -> pd.DataFrame:
    """For each mean, the `cell` whose rising line fits the others best, and what that line `predicted` for it."""
    count = len(means)
    lowest, cell, (predicted, slopes) = np.full(count, np.inf), np.zeros(count, int), np.zeros((2, count))
    margin = TIED * count * means.var()
    for batch in batches:
        responses = batch.to_numpy(float)
        for item in range(count):
            others = np.arange(count) != item
            intercept, slope, error = correlation.rising_line(responses[:, others], means[others], np.ones(count - 1))
            best = np.argmax(error <= error.min() + margin)
            if error[best] < lowest[item] - margin:
                lowest[item], cell[item], slopes[item] = error[best], batch.index[best], slope[best]
                predicted[item] = intercept[best] + slope[best] * responses[best, item]
    return pd.DataFrame({"cell": cell, "predicted": predicted, "slope": slopes})


def scores(table: pd.DataFrame) -> dict[str, float]:
    """A flat line predicts the others' mean, which is lowest for the highest item. If most are flat there is no r."""
    predicted, means = table["predicted"].to_numpy(), table["mean"].to_numpy()
    flat = "slope" in table and (table["slope"] == 0).mean() > 0.5
    r = np.array(np.nan) if flat else correlation.pearson(predicted, means)
    low, high = correlation.correlation_interval(r, len(means), ranks=False)
    rmse = np.sqrt(np.mean((predicted - means) ** 2))
    return {"pearson_r": float(r), "low": float(low), "high": float(high), "rmse": float(rmse)}
