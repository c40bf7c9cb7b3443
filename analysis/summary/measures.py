"""Looks up what an effect's terms measure, in every cell of a batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from thali.analysis.inputs import Term
from thali.analysis.summary.partitions import Agreement
from thali.analysis.summary.patterns import Patterns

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

    def of(self, term: Term) -> pd.DataFrame:
        """`value`, `error`, `n_chains` and `complete` for each cell, all NaN where there is no such measure."""
        frame, value, error = self._source(term)
        frame = frame[(frame["condition"] == term.condition) & (frame["variant"] == term.variant)].set_index("row")
        columns = {"value": value, "error": error, "n_chains": "n_chains", "complete": "complete"}
        found = pd.DataFrame({name: frame[column] for name, column in columns.items()}, dtype=float)
        if term.item is not None and term.quantity == "probability":
            found["value"] = np.exp(found["value"])
            found["error"] = (found["error"] * found["value"]).mask(found["value"] == 0, 0)
        return found.reindex(range(self.n_cells))

    def _source(self, term: Term) -> tuple[pd.DataFrame, str, str]:
        if term.pattern is not None:
            return self.patterns.measure(term.pattern, term.quantity, term.match, term.ignore), "value", "error"
        if term.truth is not None:
            return self.agreement.measure(term.condition, term.truth, term.quantity, term.partition), "value", "error"
        if term.trial is not None:
            chosen = (self.forecasts["trial"] == term.trial) & (self.forecasts["level"] == term.level)
            return self.forecasts[chosen], "probability", "mcse"
        if term.item is None:
            return self.posterior[self.posterior["quantity"] == term.quantity], "mean", "mcse"
        frame = self.expectations if term.quantity in ("mean", "sd") else self.predictions(term.response)
        value = "log_predictive" if term.quantity == "probability" else term.quantity
        return frame[frame["item"] == term.item], value, ERROR_OF[value]
