"""The columns of each summary table, which follow `cell` and the swept keys."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT, WHOLE, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
PIXELS = pa.list_(pa.float32())

# A table's columns, and `row`: the position of the cell in its batch.
Columns: TypeAlias = pd.DataFrame | Mapping[str, Any]


def _reals(names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names.split(), REAL)


_PREDICTED = _reals("log_predictive mcse predicted predicted_mcse")
_JUDGED = {
    "effect": TEXT,
    "contrast": WHOLE,
    **_reals("greater than value mcse low high"),
    "holds": FLAG,
    "complete": FLAG,
    "reason": TEXT,
    "reason_where": TEXT,
    "least_size": REAL,
    "by_construction": TEXT,
    "control": TEXT,
    **_reals("control_value control_low control_high"),
    "control_holds": FLAG,
    "control_reason": TEXT,
}
_POOLED = {"n_chains": WHOLE, "complete": FLAG}
_EXTENDED = {"sweeps": WHOLE, "budget_spent": FLAG}
_COLUMNS = {
    "cells": {
        "verdict": TEXT,
        "complete": FLAG,
        "stray_chain": FLAG,
        **dict.fromkeys(["n_done", "n_failed", "n_missing"], WHOLE),
        **_reals("max_r_hat min_ess_bulk sampling_seconds predicting_seconds"),
        **_EXTENDED,
        "evidence_doubt": TEXT,
    },
    "chains": {
        "condition": TEXT,
        "chain": WHOLE,
        "variant": TEXT,
        "task_seed": pa.uint64(),
        "status": TEXT,
        **_reals("sampling_seconds predicting_seconds n_features_mean best_log_joint"),
        "error": TEXT,
        **_EXTENDED,
        **dict.fromkeys(["replicas", "passes"], WHOLE),
    },
    "posterior": {
        "condition": TEXT,
        "quantity": TEXT,
        **_reals("mean sd low high mcse ess_bulk r_hat"),
        "verdict": TEXT,
        "n_chains": WHOLE,
        "complete": FLAG,
        "doubt": TEXT,
    },
    "features": {"condition": TEXT, "chain": WHOLE, "feature": WHOLE, "owners": pa.list_(pa.int8()), "image": PIXELS},
    "predictions": {
        "condition": TEXT,
        "item": TEXT,
        **_PREDICTED,
        "dominant_chain": WHOLE,
        "n_chains": WHOLE,
        "complete": FLAG,
    },
    "choices": {
        "condition": TEXT,
        "item": TEXT,
        **_reals("log_ratio log_ratio_mcse predicted predicted_mcse"),
        **dict.fromkeys(["n_pairs", "n_replicates"], WHOLE),
        "complete": FLAG,
    },
    "fit": {
        **_reals("pearson_r pearson_r_low pearson_r_high pearson_r_mcse"),
        **_reals("spearman_rho spearman_rho_low spearman_rho_high spearman_rho_mcse"),
        **_reals("rmse rmse_low rmse_high intercept slope noise_ceiling log_likelihood"),
        "n_items": WHOLE,
        "n_trials": WHOLE,
        "complete": FLAG,
    },
    "chain_fit": {"chain": WHOLE, **_reals("pearson_r spearman_rho rmse")},
    "condition_fit": {"condition": TEXT, **_reals("pearson_r spearman_rho rmse"), "n_items": WHOLE},
    "argument_fit": {
        "condition": TEXT,
        "arguments": TEXT,
        **_reals("pearson_r pearson_r_low pearson_r_high pearson_r_mcse"),
        **_reals("spearman_rho spearman_rho_low spearman_rho_high spearman_rho_mcse"),
        "n_items": WHOLE,
    },
    "effects": _JUDGED,
    "contrasts": _JUDGED,
    "moves": {"condition": TEXT, "move": TEXT, "proposed": WHOLE, "accepted": WHOLE, "acceptance_rate": REAL},
    "steps": {
        "condition": TEXT,
        "chain": WHOLE,
        "step": WHOLE,
        "object": WHOLE,
        "ess": REAL,
        "resampled": FLAG,
        "log_evidence": REAL,
    },
    "curves": {"condition": TEXT, "seen": WHOLE, "item": TEXT, **_PREDICTED},
    "feature_counts": {"condition": TEXT, "n_features": WHOLE, "probability": REAL},
    "matched_features": {
        "condition": TEXT,
        "feature": WHOLE,
        "frequency": REAL,
        "n_chains": WHOLE,
        "owners": PIXELS,
        "image": PIXELS,
    },
    "sharing": {"condition": TEXT, "objects": pa.list_(pa.int32()), "shared": PIXELS},
    "patterns": {"condition": TEXT, "pattern": TEXT, **_reals("found found_mcse overlap overlap_mcse"), **_POOLED},
    "partitions": {"condition": TEXT, "chain": WHOLE, "partition": TEXT, "clusters": pa.list_(pa.int32())},
    "agreement": {
        "condition": TEXT,
        "truth": TEXT,
        **_reals("adjusted_rand adjusted_rand_mcse recovered recovered_mcse"),
        **_POOLED,
    },
    "forms": {
        "condition": TEXT,
        "form": TEXT,
        **_reals("probability probability_mcse log_evidence mcse gap behind behind_mcse"),
        "in_doubt": FLAG,
        "n_missed": WHOLE,
        **_POOLED,
    },
    "graphs": {
        "condition": TEXT,
        "form": TEXT,
        "chain": WHOLE,
        "log_joint": REAL,
        "rows": WHOLE,
        **dict.fromkeys(["clusters", "sources", "targets"], pa.list_(pa.int32())),
        **dict.fromkeys(["lengths", "object_lengths"], pa.list_(REAL)),
    },
    "forecasts": {"condition": TEXT, "trial": WHOLE, "level": WHOLE, **_reals("probability mcse"), **_POOLED},
    "expectations": {"condition": TEXT, "item": TEXT, **_reals("mean mean_mcse sd sd_mcse"), **_POOLED},
    "inner": {"condition": TEXT, "trial": WHOLE, "name": TEXT, **_reals("mean mcse"), **_POOLED},
}
SCHEMAS = {name: pa.schema(columns) for name, columns in _COLUMNS.items()}


def stack(parts: list[pd.DataFrame], columns: list[str], order: list[str]) -> pd.DataFrame:
    """The parts as one sorted frame, which has these columns even if there are no parts."""
    if not parts:
        return pd.DataFrame(np.empty((0, len(columns)), int), columns=columns)
    return pd.concat(parts, ignore_index=True).sort_values(order, kind="stable", ignore_index=True)


def long_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each entry of the arrays, broadcast together."""
    arrays = np.broadcast_arrays(*columns.values())
    return pd.DataFrame({name: array.ravel() for name, array in zip(columns, arrays, strict=True)})


def as_table(name: str, cells: pa.Table, columns: Columns) -> pa.Table:
    """A summary table in its declared schema. NaN is stored as null."""
    rows = np.asarray(columns.get("row", []), np.int64)
    table = cells.take(rows).replace_schema_metadata()
    for field in SCHEMAS[name]:
        values = columns[field.name] if len(rows) else []
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.array(values, from_pandas=True)
        table = table.append_column(field, values.cast(field.type))
    return table
