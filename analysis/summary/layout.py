"""Joins a batch's stored rows to its cells, and stacks their draws into arrays that span many cells.

A member is a task in a cell. A group is the members whose draws are pooled: one cell, variant and condition.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.inputs import Batch


class StackedDraws(NamedTuple):
    """Series of one shape. A series is what a group's chains stored under one label."""

    method: str
    group: np.ndarray  # (series,)
    label: np.ndarray  # (series,)
    members: np.ndarray  # (series, chains)
    # Cells can share tasks, so the arrays below hold each distinct series once, and `source` says which is whose.
    source: np.ndarray  # (series,)
    rows: np.ndarray  # (distinct, items, chains), in the stored table
    draws: np.ndarray  # (distinct, items, chains, draws)


def numbers(column: pa.Array | pa.ChunkedArray, null: float | None = None) -> np.ndarray:
    return (column if null is None else column.fill_null(null)).to_numpy(zero_copy_only=False)


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(starts)


class BatchLayout:
    def __init__(self, batch: Batch) -> None:
        self._keys = batch.tasks["key"].combine_chunks()
        members = batch.members.select(["cell", "variant", "condition", "chain", "status"]).to_pandas()
        members["planned"] = np.arange(len(members))
        members["row"] = pd.Index(numbers(batch.cells["cell"])).get_indexer(members["cell"])
        members["task"] = np.where(members["status"] == "done", self._task_of(batch.members), -1)
        members["done"] = members["task"] >= 0
        members["place"] = pd.factorize(members["condition"])[0]
        members = members.sort_values(["row", "variant", "place", "chain"], ignore_index=True)
        members["group"] = members.groupby(["row", "variant", "place"]).ngroup()
        self.members = members
        self.tasks = batch.tasks.take(pa.array(members["task"].to_numpy(), mask=~members["done"].to_numpy()))
        self.methods = self.tasks["method"].cast(pa.string()).to_pandas()  # of each member that is done
        self.groups = members.groupby("group").agg(
            row=("row", "first"),
            variant=("variant", "first"),
            condition=("condition", "first"),
            complete=("done", "all"),
        )
        self.complete = members.groupby("row")["done"].all().reindex(range(len(batch.cells)), fill_value=False)

    @property
    def is_chain(self) -> pd.Series:
        """Whether each member is a finished Markov chain."""
        return self.methods == "chain"

    def _task_of(self, table: pa.Table) -> np.ndarray:
        return numbers(pc.index_in(table["key"], value_set=self._keys), -1)

    def join(self, table: pa.Table, *, variants: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a finished member and a row that its task stored, in the order of the members."""
        wanted = self.members["done"] if variants else self.members["done"] & (self.members["variant"] == "")
        members = np.flatnonzero(wanted)
        tasks, stored = self.members["task"].to_numpy()[members], self._task_of(table)
        order = np.argsort(stored, kind="stable")
        first = np.searchsorted(stored[order], tasks)
        counts = np.searchsorted(stored[order], tasks, side="right") - first
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.repeat(members, counts), order[np.repeat(first, counts) + within]

    def describe(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with the row, variant, condition and completeness of each `group`."""
        return frame.join(self.groups, on="group")

    def blocks(self, table: pa.Table, column: str, label: np.ndarray, item: np.ndarray) -> Iterator[StackedDraws]:
        """The lists in a column, by shape. Chains of unequal length are thinned evenly to the shortest."""
        lists = table[column].cast(pa.large_list(pa.float64())).combine_chunks()
        values, offsets = numbers(lists.values), numbers(lists.offsets)
        lengths = np.diff(offsets)
        member, row = self.join(table, variants=True)
        member, row = member[lengths[row] > 0], row[lengths[row] > 0]
        if not len(row):
            return
        group = self.members["group"].to_numpy()[member]
        order = np.lexsort((member, item[row], label[row], group))
        member, row, group = member[order], row[order], group[order]
        starts = run_starts(group, label[row])
        shapes = pd.DataFrame(
            {
                "method": self.methods.array[member[starts]],
                "items": np.maximum.reduceat(item[row], starts) + 1,
                "lists": np.diff(starts, append=len(row)),
                "draws": np.minimum.reduceat(lengths[row], starts),
            }
        )
        for (method, n_items, n_lists, n_draws), series in shapes.groupby(list(shapes)).indices.items():
            first = starts[series]
            places = first[:, None] + np.arange(n_lists)
            distinct, source = np.unique(row[places], axis=0, return_inverse=True)
            rows = distinct.reshape(len(distinct), n_items, -1)
            taken = offsets[rows][..., None] + np.arange(1, n_draws + 1) * lengths[rows][..., None] // n_draws - 1
            members = member[places[:, : rows.shape[2]]]
            yield StackedDraws(method, group[first], label[row[first]], members, source.ravel(), rows, values[taken])


def chain_draws(batch: Batch, cell: int, condition: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The numbers of the finished chains, and each traced quantity's draws, of shape (chains, draws)."""
    layout, traces = BatchLayout(batch), batch.draws.filter(~pc.field("estimate"))
    members = layout.members
    wanted = ((members["cell"] == cell) & (members["condition"] == condition) & (members["variant"] == "")).to_numpy()
    names, labels = np.unique(np.array(traces["quantity"].to_pylist(), str), return_inverse=True)
    found = {
        str(names[block.label[series]]): block.draws[block.source[series], 0]
        for block in layout.blocks(traces, "values", labels, np.zeros(len(traces), int))
        for series in np.flatnonzero(wanted[block.members[:, 0]])
    }
    return members["chain"][wanted & members["done"]].to_numpy(), found
