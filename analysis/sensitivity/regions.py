"""The share of parameter space in which each effect holds, over all of it and along each parameter."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.response import TIED_DECIMALS

EVERY = "(all effects)"
BANDS = 4
HOLDS, UNCLEAR, REVERSED = 1, 0, -1


def outcomes(effects: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, and a column for each effect. Null where its tasks are not done or it can't be judged."""
    outcome = effects["holds"].astype(float).mask(effects["high"].round(TIED_DECIMALS) < 0, REVERSED)
    judged = effects.assign(outcome=outcome.where(effects["complete"] & effects["holds"].notna()))
    wide = judged.pivot(index="cell", columns="effect", values="outcome")[effects["effect"].unique()]
    return wide.assign(**{EVERY: wide.min(axis=1, skipna=False)}) if wide.shape[1] > 1 else wide


def shares(outcome: np.ndarray, units: np.ndarray, parameters: Mapping[str, Bounds]) -> Iterator[dict[str, Any]]:
    """From independent points: `units` is (points, parameters)."""
    yield _share(outcome)
    for (key, bounds), band in zip(parameters.items(), bands_of(units).T, strict=True):
        for place in range(BANDS):
            start, stop = (bounds.setting(edge / BANDS) for edge in (place, place + 1))
            yield {"parameter": key, "start": start, "stop": stop} | _share(outcome[band == place])


def bands_of(units: np.ndarray) -> np.ndarray:
    return np.clip((units * BANDS).astype(int), 0, BANDS - 1)


def _share(outcome: np.ndarray) -> dict[str, Any]:
    outcome = outcome[~np.isnan(outcome)]
    if not len(outcome):
        return {"n_points": 0}
    test = binomtest(int((outcome == HOLDS).sum()), len(outcome))
    low, high = test.proportion_ci(method="wilson")
    reverse = (outcome == REVERSED).mean()
    return {"share": test.statistic, "low": low, "high": high, "reversed": reverse, "n_points": len(outcome)}
