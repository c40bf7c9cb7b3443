"""Looks up what the sides of an effect measure, in every cell of a batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from thali.analysis.stats.verdicts import worst
from thali.analysis.summary.partitions import Agreement
from thali.analysis.summary.patterns import Patterns
from thali.core.study import Side

ERROR_OF = {"log_predictive": "mcse", "predicted": "predicted_mcse", "mean": "mean_mcse", "sd": "sd_mcse"}


@dataclass(frozen=True, eq=False)
class Measures:
    n_cells: int
    posterior: pd.DataFrame
    predictions: Callable[[Mapping[str, object]], pd.DataFrame]  # final, under some overrides of the response rule
    expectations: pd.DataFrame
    forecasts: pd.DataFrame
    patterns: Patterns
    agreement: Agreement
    objections: pd.DataFrame  # a row for each group
    choices: Callable[[Mapping[str, object]], pd.DataFrame | None]  # likewise under overrides; None if none was made

    def of(self, side: Side) -> pd.DataFrame:
        """`value`, `error`, `n_chains` and `complete` for each cell, all NaN where there is no such measure."""
        if side.replicates:
            return self._of_choice(side)
        frame, value, error = self._source(side)
        frame = _by_cell(frame, side)
        columns = {"value": value, "error": error, "n_chains": "n_chains", "complete": "complete"}
        found = pd.DataFrame({name: frame[column] for name, column in columns.items()}, dtype=float)
        if side.item is not None and side.quantity == "probability":
            found["value"] = np.exp(found["value"])
            found["error"] = (found["error"] * found["value"]).mask(found["value"] == 0, 0)
        return found.reindex(range(self.n_cells))

    def objection(self, side: Side) -> pd.Series:
        """For each cell, the verdict for which the chains behind this measure can't support an effect, or null."""
        found = self.objections.dropna(subset="objection")
        found = found[found["condition"].isin(side.conditions) & (found["variant"] == side.variant)]
        return worst(found["objection"], found["row"]).astype(object).reindex(range(self.n_cells))

    def _of_choice(self, side: Side) -> pd.DataFrame:
        value, frame = "predicted" if side.quantity == "share" else side.quantity, self.choices(side.response_overrides)
        columns = {value: "value", f"{value}_mcse": "error", "n_independent": "n_chains", "complete": "complete"}
        found = pd.DataFrame() if frame is None else _by_cell(frame[frame["item"] == side.item], side)
        return found.reindex(range(self.n_cells), columns=list(columns)).rename(columns=columns).astype(float)

    def _source(self, side: Side) -> tuple[pd.DataFrame, str, str]:
        if side.pattern is not None:
            return self.patterns.measure(side.pattern, side.quantity, side.match, side.ignore), "value", "error"
        if side.truth is not None:
            return self.agreement.measure(side.condition, side.truth, side.quantity, side.partition), "value", "error"
        if side.trial is not None:
            chosen = (self.forecasts["trial"] == side.trial) & (self.forecasts["level"] == side.level)
            return self.forecasts[chosen], "probability", "mcse"
        if side.item is None:
            return self.posterior[self.posterior["quantity"] == side.quantity], "mean", "mcse"
        frame = self.expectations if side.quantity in ("mean", "sd") else self.predictions(side.response_overrides)
        value = "log_predictive" if side.quantity == "probability" else side.quantity
        return frame[frame["item"] == side.item], value, ERROR_OF[value]


def _by_cell(frame: pd.DataFrame, side: Side) -> pd.DataFrame:
    return frame[(frame["condition"] == side.condition) & (frame["variant"] == side.variant)].set_index("row")
