"""The store's tables. Any change here that an older Thali would misread needs a new FORMAT."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

FORMAT = 1

Rows = dict[str, list[tuple]]  # by table; each row in the order of its schema

_KEY = {"key": pa.string()}
RESULTS = {
    "tasks": pa.schema(
        _KEY
        | {
            "method": pa.string(),
            "random_start": pa.bool_(),
            "sampling_seconds": pa.float64(),
            "predicting_seconds": pa.float64(),
            "best_log_joint": pa.float64(),
            "feature_shifts": pa.string(),
            "feature_draws": pa.int32(),
            "bytes": pa.int64(),
        }
    ),
    "draws": pa.schema(_KEY | {"quantity": pa.string(), "values": pa.list_(pa.float64()), "estimate": pa.bool_()}),
    "predictions": pa.schema(
        _KEY
        | {"item": pa.int32(), "seen": pa.int32(), "log_probabilities": pa.list_(pa.float64()), "error": pa.float64()}
    ),
    "features": pa.schema(
        _KEY
        | {"draw": pa.int32(), "feature": pa.int32(), "owners": pa.list_(pa.int8()), "image": pa.list_(pa.float32())}
    ),
    "moves": pa.schema(_KEY | {"move": pa.string(), "proposed": pa.int64(), "accepted": pa.int64()}),
    "steps": pa.schema(
        _KEY
        | {
            "step": pa.int32(),
            "object": pa.int32(),
            "ess": pa.float64(),
            "resampled": pa.bool_(),
            "log_evidence": pa.float64(),
        }
    ),
    "partitions": pa.schema(_KEY | {"draw": pa.int32(), "name": pa.string(), "clusters": pa.list_(pa.int32())}),
    "forecasts": pa.schema(_KEY | {"level": pa.int32(), "log_probabilities": pa.list_(pa.float64())}),
    "expectations": pa.schema(_KEY | {"mean": pa.list_(pa.float64()), "sd": pa.list_(pa.float64())}),
    "inner": pa.schema(_KEY | {"name": pa.string(), "values": pa.list_(pa.float64())}),
    "efforts": pa.schema(_KEY | {"replicas": pa.int32(), "passes": pa.int32()}),
    "graphs": pa.schema(
        _KEY
        | {
            "form": pa.string(),
            "clusters": pa.list_(pa.int32()),
            "object_lengths": pa.list_(pa.float64()),
            "sources": pa.list_(pa.int32()),
            "targets": pa.list_(pa.int32()),
            "lengths": pa.list_(pa.float64()),
            "rows": pa.int32(),
            "log_joint": pa.float64(),
        }
    ),
    "states": pa.schema(_KEY | {"name": pa.string(), "array": pa.large_binary()}),
}
SUMMARISED = tuple(name for name in RESULTS if name != "states")
FAILURES = pa.schema(_KEY | {"parameters": pa.string(), "error": pa.string(), "traceback": pa.string()})
SCHEMAS = RESULTS | {"failures": FAILURES}


def to_tables(rows: Mapping[str, Sequence[tuple]]) -> dict[str, pa.Table]:
    """Those tables that have rows."""
    return {
        name: pa.table([list(column) for column in zip(*found, strict=True)], schema=SCHEMAS[name])
        for name, found in rows.items()
        if found
    }
