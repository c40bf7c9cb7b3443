"""What a store holds at one moment: which tasks are done, in which flush, and which have failed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.store.damage import DamagedShard
from thali.pipeline.store.flushes import FLUSH_ID, read_commit, read_shard
from thali.pipeline.store.folder import Store, visible
from thali.pipeline.store.schemas import FAILURES, RESULTS, SCHEMAS
from thali.pipeline.terminal import warn

_ENTRIES = {*SCHEMAS, "format.json", "checkpoints", "running", "damaged"}


@dataclass(frozen=True)
class Flush:
    id: str
    sizes: dict[str, int]  # on disk, for each table but `tasks` that it has rows in
    bytes: int  # in memory


@dataclass(frozen=True, eq=False)
class Contents:
    flushes: list[Flush]
    tasks: pa.Table  # with the position of each row's flush. Of two rows with one key, the first counts.
    failures: pa.Table  # key and error, the latest first
    damaged: list[DamagedShard] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)

    def find(self, keys: pa.Array | pa.ChunkedArray) -> pa.Table:
        """For each key: its status, its row in `tasks` if it is done, and its error if it has failed."""
        row = pc.index_in(keys, self.tasks["key"])
        error = self.failures["error"].take(pc.index_in(keys, self.failures["key"]))
        error = pc.if_else(row.is_valid(), pa.scalar(None, pa.string()), error)
        status = pc.if_else(row.is_valid(), "done", pc.if_else(error.is_valid(), "failed", "missing"))
        return pa.table({"status": status, "row": row, "error": error})

    def problems(self) -> list[str]:
        return [f"{shard}, so its tasks count as not done" for shard in self.damaged] + [
            f"{path} is no file of the store's, and is ignored" for path in self.strays
        ]


def scan(store: Store) -> Contents:
    """Safe while others write or compact."""
    while True:
        listed, strays = _list(store)
        contents = _read(store, listed["tasks"], listed["failures"], strays)
        # A compaction may have moved tasks from a listed flush to one that came too late to be listed.
        now, _ = _list(store)
        if all(set(listed[name]) <= set(now[name]) for name in ("tasks", "failures")):
            return contents


def _list(store: Store) -> tuple[dict[str, list[str]], list[Path]]:
    flushes: dict[str, list[str]] = {name: [] for name in SCHEMAS}
    strays = [path for path in visible(store.path) if path.name not in _ENTRIES]
    for name in SCHEMAS:
        for path in visible(store.path / name):
            if path.suffix == ".parquet" and FLUSH_ID.fullmatch(path.stem):
                flushes[name].append(path.stem)
            else:
                strays.append(path)
    return flushes, strays


def _read(store: Store, commits: Sequence[str], failed: Sequence[str], strays: list[Path]) -> Contents:
    flushes: list[Flush] = []
    tasks = [RESULTS["tasks"].append(pa.field("flush", pa.int64())).empty_table()]
    failures = [FAILURES.empty_table().select(["key", "error"])]
    damaged = []
    for flush in commits:
        try:
            table, sizes = read_commit(store, flush)
        except DamagedShard as shard:
            damaged.append(shard)
            continue
        tasks.append(table.append_column("flush", pa.array(np.full(table.num_rows, len(flushes)))))
        flushes.append(Flush(flush, sizes, pc.sum(table["bytes"]).as_py() or 0))
    for flush in reversed(failed):
        try:
            failures.append(read_shard(store, "failures", flush).select(["key", "error"])[::-1])
        except DamagedShard as shard:
            damaged.append(shard)
    whole = (pa.concat_tables(tables).combine_chunks() for tables in (tasks, failures))
    return Contents(flushes, *whole, damaged=damaged, strays=strays)  # type: ignore[misc]


def scan_and_warn(store: Store) -> Contents:
    """As `scan`, with a warning for each file that cannot be used."""
    contents = scan(store)
    for problem in contents.problems():
        warn(problem)
    return contents
