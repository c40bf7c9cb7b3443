"""Builds batches and runs from made-up draws, with no model or store."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.support.analysis.conditions import condition_of
from thali.analysis.inputs import Batch, Response, Run
from thali.analysis.summary.tables import summarise
from thali.core.study import Study

TEXT, WHOLE, REAL, REALS = pa.string(), pa.int32(), pa.float64(), pa.list_(pa.float64())
STORED = {
    "members": {
        "cell": pa.int64(),
        "variant": TEXT,
        "condition": TEXT,
        "chain": WHOLE,
        "task_seed": pa.uint64(),
        "status": TEXT,
        "error": TEXT,
    },
    "tasks": {
        "method": TEXT,
        "random_start": pa.bool_(),
        "sampling_seconds": REAL,
        "predicting_seconds": REAL,
        "best_log_joint": REAL,
        "feature_shifts": TEXT,
        "feature_draws": WHOLE,
    },
    "draws": {"quantity": TEXT, "values": REALS, "estimate": pa.bool_()},
    "predictions": {"item": WHOLE, "seen": WHOLE, "log_probabilities": REALS, "error": REAL},
    "features": {"draw": WHOLE, "feature": WHOLE, "owners": pa.list_(pa.int8()), "image": pa.list_(pa.float32())},
    "moves": {"move": TEXT, "proposed": pa.int64(), "accepted": pa.int64()},
    "steps": {"step": WHOLE, "object": WHOLE, "ess": REAL, "resampled": pa.bool_(), "log_evidence": REAL},
    "partitions": {"draw": WHOLE, "name": TEXT, "clusters": pa.list_(WHOLE)},
    "forecasts": {"level": WHOLE, "log_probabilities": REALS},
    "expectations": {"mean": REALS, "sd": REALS},
}


@dataclass
class Task:
    cell: int = 0
    chain: int = 0
    condition: str = "only"
    variant: str = ""
    key: str | None = None
    status: str = "done"
    method: str = "chain"
    random_start: bool = True
    seconds: float = 0.1
    traces: dict = field(default_factory=dict)
    estimates: dict = field(default_factory=dict)
    logs: object = None  # (items, draws)
    curves: dict = field(default_factory=dict)  # objects seen -> (items, draws)
    error: float = 0.0
    features: list = field(default_factory=list)  # (owners, images) of the best draw, then of the others
    shifts: str = "none"
    moves: dict = field(default_factory=dict)
    ess: tuple = ()
    partitions: list = field(default_factory=list)  # by name, of the best draw, then of the others
    forecasts: object = None  # (objects, levels) probabilities
    expectations: tuple = ()  # the test items' means and standard deviations

    def stored(self):
        feature_draws = max(len(self.features) - 1, 0)
        yield "tasks", (self.method, self.random_start, self.seconds, 0.01, -1.0, self.shifts, feature_draws)
        for name, values in self.traces.items():
            yield "draws", (name, np.asarray(values, float), False)
        for name, value in self.estimates.items():
            yield "draws", (name, [value], True)
        for seen, logs in ({} if self.logs is None else {None: self.logs} | self.curves).items():
            for item, values in enumerate(logs):
                yield "predictions", (item, seen, np.asarray(values, float), self.error)
        for draw, (owners, images) in enumerate(self.features):
            for k, (owned, image) in enumerate(zip(owners, images, strict=True)):
                yield "features", (draw, k, np.asarray(owned, np.int8), np.ravel(image).astype(np.float32))
        for name, counts in self.moves.items():
            yield "moves", (name, *counts)
        for step, ess in enumerate(self.ess):
            yield "steps", (step, step, ess, bool(ess < 5), -float(step))
        for draw, found in enumerate(self.partitions):
            for name, clusters in found.items():
                yield "partitions", (draw, name, np.asarray(clusters, np.int32))
        for level, chances in enumerate(() if self.forecasts is None else np.transpose(self.forecasts)):
            yield "forecasts", (level, np.log(chances))
        if self.expectations:
            yield "expectations", tuple(np.asarray(part, float) for part in self.expectations)


def make_batch(tasks, axes=None, responses=None):
    """`axes` and `responses` are indexed by cell. Stored rows are shuffled, since a store promises no order."""
    rows, keys = defaultdict(list), set()
    for task in tasks:
        key = task.key or f"{task.cell}/{task.variant}/{task.condition}/{task.chain}"
        error = "ValueError: <b>no good</b>" if task.status == "failed" else None
        rows["members"].append(
            (key, task.cell, task.variant, task.condition, task.chain, 2**63 + 1, task.status, error)
        )
        if task.status == "done" and key not in keys:
            keys.add(key)
            for name, row in task.stored():
                rows[name].append((key, *row))
    tables = {}
    for name, columns in STORED.items():
        schema = pa.schema({"key": TEXT} | columns)
        table = pa.table([[row[i] for row in rows[name]] for i in range(len(schema))], schema=schema)
        tables[name] = table if name == "members" else table.take(np.random.default_rng(0).permutation(len(table)))
    ids = sorted({task.cell for task in tasks})
    cells = pa.table({"cell": ids} | {key: pa.array(values).take(ids) for key, values in (axes or {}).items()})
    return Batch(cells, [responses[cell] if responses else Response() for cell in ids], **tables)


def make_study(items=3, conditions=("only",), objects=4, shape=(4, 6), **fields):
    rng = np.random.default_rng(0)
    names = tuple(f"item{i}" for i in range(items)) if isinstance(items, int) else tuple(items)
    test = rng.integers(2, size=(len(names), *shape)) if names else None
    train_names = tuple(map(str, range(objects)))
    stimuli = {
        name: condition_of(rng.integers(2, size=(objects, *shape)), train_names, test, names) for name in conditions
    }
    return Study("made up", stimuli, **fields)


def study_of(stimuli, kind="table", **fields):
    return Study("made up", {"only": stimuli}, kind=kind, **fields)


def simulated_means(means, se=np.nan, condition="only"):
    return pd.DataFrame(
        {"condition": condition, "item": [f"item{i}" for i in range(len(means))], "mean": means, "se": se}
    )


def simulated_trials(responses, condition="only"):
    """From an array of participants by items."""
    rows = [(f"p{p}", condition, f"item{i}", value) for (p, i), value in np.ndenumerate(responses)]
    return pd.DataFrame(rows, columns=["participant", "condition", "item", "response"])


def summary(tasks, study=None, axes=None, responses=None):
    tables = summarise(make_batch(tasks, axes, responses), study or make_study())
    return {name: table.to_pandas() for name, table in tables.items()}


def make_run(tasks, study, axes=None, **fields):
    tables = summary(tasks, study, axes)

    def table(name, cells):
        return tables[name] if cells is None else tables[name][tables[name].cell.isin(cells)]

    def batch(cells):
        return make_batch([task for task in tasks if task.cell in cells], axes)

    return Run(study, tuple(axes or ()), table, batch, **fields)


def autoregressive(rng, shape, correlation):
    """Stationary standard normal chains along the last axis."""
    draws = rng.normal(size=shape)
    for t in range(1, shape[-1]):
        draws[..., t] = correlation * draws[..., t - 1] + np.sqrt(1 - correlation**2) * draws[..., t]
    return draws
