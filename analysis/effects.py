"""Whether each of a study's effects holds in each cell, beyond Monte Carlo error."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thali.analysis.inputs import Contrast, Term
from thali.analysis.montecarlo import degrees_of_freedom
from thali.analysis.response import TIED_DECIMALS
from thali.analysis.schemas import stack

ERROR_OF = {"log_predictive": "mcse", "predicted": "predicted_mcse"}


def judge_effects(
    effects: Mapping[str, Contrast],
    posterior: pd.DataFrame,
    predictions: Callable[[Mapping[str, object]], pd.DataFrame],
    n_cells: int,
) -> pd.DataFrame:
    """`predictions` gives the final predictions under some overrides of the response rule."""

    def measure(term: Term) -> pd.DataFrame:
        if term.item is None:
            frame, value, error = posterior[posterior["quantity"] == term.quantity], "mean", "mcse"
        else:
            frame, value, error = predictions(term.response), term.quantity, ERROR_OF[term.quantity]
            frame = frame[frame["item"] == term.item]
        frame = frame[(frame["condition"] == term.condition) & (frame["variant"] == term.variant)].set_index("row")
        columns = {"value": value, "error": error, "n_chains": "n_chains", "complete": "complete"}
        return pd.DataFrame({name: frame[column] for name, column in columns.items()}, dtype=float).reindex(
            range(n_cells)
        )

    parts = []
    for name, (greater, than) in ((name, (effect.greater, effect.than)) for name, effect in effects.items()):
        same_chains = (greater.condition, greater.variant) == (than.condition, than.variant)
        parts.append(_compare(measure(greater), measure(than), same_chains=same_chains).assign(effect=name))
    return stack(parts, ["row"], ["row"])


def _compare(greater: pd.DataFrame, than: pd.DataFrame, *, same_chains: bool) -> pd.DataFrame:
    a, b = greater["error"], than["error"]
    freedom_a, freedom_b = (degrees_of_freedom(side["n_chains"].to_numpy()) for side in (greater, than))
    if same_chains:  # the sum bounds the error of the difference, however the two are correlated
        error, freedom = a + b, freedom_a
    else:  # Welch's approximation
        error = np.hypot(a, b)
        freedom = (error**4 / (a**4 / freedom_a + b**4 / freedom_b)).fillna(1)
    value, margin = greater["value"] - than["value"], stdtrit(freedom, 0.975) * error
    low = value - margin
    return pd.DataFrame(
        {
            "row": value.index,
            "greater": greater["value"],
            "than": than["value"],
            "value": value,
            "mcse": error,
            "low": low,
            "high": value + margin,
            "holds": (low.round(TIED_DECIMALS) > 0).astype("boolean").mask(low.isna()),
            "complete": (greater["complete"] == 1) & (than["complete"] == 1),
        }
    )
