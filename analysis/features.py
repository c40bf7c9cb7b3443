"""What was learned: each chain's best features, features matched across draws, and which objects share them."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.inputs import StudyView
from thali.analysis.layout import Layout, numbers, run_starts
from thali.analysis.matching import match_features
from thali.analysis.schemas import Columns

RAREST = 0.05  # share of the draws in which a matched feature must appear to be listed
MOST_SHARING_OBJECTS = 100


def best_features(layout: Layout, features: pa.Table) -> Columns:
    best = features.filter(pc.field("draw") == 0).sort_by("feature")
    member, row = layout.join(best)
    found = {name: best[name].take(row) for name in ("feature", "owners", "image")}
    return found | {name: layout.members[name].iloc[member] for name in ("row", "condition", "chain")}


class _Lists:
    def __init__(self, column: pa.ChunkedArray, item: pa.DataType) -> None:
        lists = column.cast(pa.large_list(item)).combine_chunks()
        self._values, self._offsets = numbers(lists.values), numbers(lists.offsets)

    def matrix(self, rows: np.ndarray) -> np.ndarray:
        width = self._offsets[rows[0] + 1] - self._offsets[rows[0]]
        return self._values[self._offsets[rows, None] + np.arange(width)].astype(np.float32, copy=False)


def pool_features(layout: Layout, features: pa.Table, study: StudyView) -> tuple[Columns, Columns]:
    """The `matched_features` and `sharing` tables, from the draws whose features were stored."""
    member, row = layout.join(features)
    draw = numbers(features["draw"])[row]
    order = np.lexsort((numbers(features["feature"])[row], draw, member))
    order = order[draw[order] > 0]
    member, row, draw = member[order], row[order], draw[order]
    groups = layout.members["group"].to_numpy()
    n_draws = np.bincount(groups, numbers(layout.tasks["feature_draws"], 0))
    images, owners = _Lists(features["image"], pa.float32()), _Lists(features["owners"], pa.int8())
    starts, draw_starts = run_starts(groups[member]), run_starts(member, draw)
    shifts = layout.tasks["feature_shifts"].take(member[starts]).to_pylist()
    cells, conditions, tasks = (
        layout.groups["row"].tolist(),
        layout.groups["condition"].tolist(),
        layout.members["task"],
    )

    matched: dict[str, list[Any]] = defaultdict(list)
    sharing: dict[str, list[Any]] = defaultdict(list)
    known: dict[
        bytes, tuple[dict[str, Any], dict[str, Any]]
    ] = {}  # cells that differ in the response share their tasks
    task_of = tasks.to_numpy()[member]
    for start, stop, shift in zip(starts, [*starts[1:], len(row)], shifts, strict=False):
        group, rows, key = groups[member[start]], row[start:stop], task_of[start:stop].tobytes()
        key += n_draws[group].tobytes()
        if key not in known:
            within = draw_starts[draw_starts.searchsorted(start) : draw_starts.searchsorted(stop)] - start
            shape = study.conditions[conditions[group]].train.shape[1:]
            labels, means = match_features(images.matrix(rows), within.tolist(), shape, shift or "none")
            owned = owners.matrix(rows)
            known[key] = (
                _matched(labels, means, owned, member[start:stop], n_draws[group]),
                _sharing(owned, n_draws[group]),
            )
        for table, columns in zip((matched, sharing), known[key], strict=True):
            count = len(next(iter(columns.values())))
            for name, values in {
                "row": [cells[group]] * count,
                "condition": [conditions[group]] * count,
                **columns,
            }.items():
                table[name].extend(values)
    return matched, sharing


def _matched(labels: np.ndarray, means: np.ndarray, owners: np.ndarray, member: np.ndarray, n_draws: float) -> dict:
    counts = np.bincount(labels + 1, minlength=len(means) + 1)[1:]
    listed = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= RAREST * n_draws)]
    belongs = labels == listed[:, None]
    return {
        "feature": range(len(listed)),
        "frequency": (counts[listed] / n_draws).tolist(),
        "n_chains": np.logical_or.reduceat(belongs, run_starts(member), axis=1).sum(1).tolist(),
        "owners": list(belongs @ owners / counts[listed, None].astype(np.float32)),
        "image": list(means[listed]),
    }


def _sharing(owners: np.ndarray, n_draws: float) -> dict:
    """The mean of Z Zᵀ, which no relabelling of the features changes."""
    count = min(owners.shape[1], MOST_SHARING_OBJECTS)
    objects = np.arange(count) * owners.shape[1] // count
    chosen = owners[:, objects]
    return {"objects": [objects], "shared": [(chosen.T @ chosen).ravel() / np.float32(n_draws)]}
