"""A plan beside what the store holds for it, read in batches of whole cells."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.inputs import Batch
from thali.pipeline.errors import InputError
from thali.pipeline.planning.control import only_for_control
from thali.pipeline.planning.task import task_seed
from thali.pipeline.store.contents import Contents, scan
from thali.pipeline.store.damage import DamagedShard, MissingShard, is_there
from thali.pipeline.store.flushes import set_aside
from thali.pipeline.store.folder import Store
from thali.pipeline.store.latest_rounds import latest_rounds, with_earlier_seconds
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.reader import Reader
from thali.pipeline.store.schemas import SUMMARISED
from thali.pipeline.terminal import warn

BATCH_BYTES = 2**26
BATCH_MEMBERS = 8000
Found = TypeVar("Found")


@dataclass(frozen=True)
class Counts:
    """Of the distinct tasks of a plan."""

    done: int
    failed: int
    missing: int

    @classmethod
    def of(cls, contents: Contents, keys: pa.Array | pa.ChunkedArray, members: pa.Table | None = None) -> "Counts":
        """With the plan's `members`, a task that failed and serves only the control is not counted."""
        keys = pc.unique(keys)
        statuses = contents.find(keys)["status"]
        if members is not None:
            is_optional = pc.is_in(keys, only_for_control(members))
            statuses = statuses.filter(pc.invert(pc.and_(pc.equal(statuses, "failed"), is_optional)))
        counts = pc.value_counts(statuses).to_pylist()
        found = {count["values"]: count["counts"] for count in counts}
        return cls(*(found.get(status, 0) for status in ("done", "failed", "missing")))

    @property
    def total(self) -> int:
        return self.done + self.failed + self.missing

    def __str__(self) -> str:
        return f"{self.done:,} done, {self.failed:,} failed, {self.missing:,} missing"


class StoredRun:
    def __init__(self, store: Store, manifest: Manifest, contents: Contents) -> None:
        self.manifest = manifest
        self.counts = Counts.of(contents, manifest.keys, manifest.members)
        self._members = latest_rounds(manifest.members, manifest.extensions, contents)
        self.found = contents.find(self._members["key"])
        self._contents = contents
        self._reader = Reader(store, contents)
        self._bytes = contents.tasks["bytes"].take(self.found["row"]).fill_null(0).to_numpy()
        self._starts = np.searchsorted(manifest.members["cell"].to_numpy(), np.arange(manifest.cells.num_rows + 1))

    def batches(self, first: int = 0, tables: Collection[str] = SUMMARISED) -> Iterator[Batch]:
        """From this cell on. Each is of bounded size, unless one cell alone is larger."""
        weights = np.maximum(self._bytes, BATCH_BYTES // BATCH_MEMBERS)
        before = np.concatenate([[0], np.cumsum(weights)])[self._starts]
        while first < self.manifest.cells.num_rows:
            stop = max(first + 1, int(np.searchsorted(before, before[first] + BATCH_BYTES, side="right")) - 1)
            yield self.batch(range(first, stop), tables)
            first = stop

    def batch(self, cells: Sequence[int], tables: Collection[str] = SUMMARISED) -> Batch:
        cells = [int(cell) for cell in cells]
        rows = pa.array([row for cell in cells for row in range(*self._starts[cell : cell + 2])], pa.int64())
        members, found = self._members.take(rows), self.found.take(rows)
        seeds = pa.array(map(task_seed, self.manifest.members["key"].take(rows).to_pylist()), pa.uint64())
        for name, column in {"task_seed": seeds, "status": found["status"], "error": found["error"]}.items():
            members = members.append_column(name, column)
        responses = [self.manifest.responses[cell] for cell in cells]
        chosen = self.manifest.cells.take(pa.array(cells, pa.int64()))
        stored = self._reader.read(found["row"], tables)
        stored["tasks"] = with_earlier_seconds(stored["tasks"], members)
        return Batch(chosen, responses, members, **{name: stored[name] for name in SUMMARISED})

    def rows_of(self, keys: Sequence[str], table: str) -> pa.Table:
        """One table's rows for those of these tasks that are done, whether or not they belong to a cell."""
        return self._reader.read(self._contents.find(pa.array(keys, pa.string()))["row"], [table])[table]


def read_run(store: Store, manifest: Manifest, reading: Callable[[StoredRun], Found], sets_aside: bool = True) -> Found:
    """What `reading` finds. If it meets a damaged file, that file is set aside and it is called again.

    A command that must change nothing turns `sets_aside` off, and then stops at such a file.
    """
    missed = set()
    while True:
        try:
            return reading(StoredRun(store, manifest, scan(store)))
        except MissingShard as shard:  # merged into another flush meanwhile, or else the next scan passes over it
            if shard.path in missed:
                raise InputError(f"{shard}, though it is listed. Nothing was changed, so try again.") from None
            missed.add(shard.path)
        except DamagedShard as shard:
            if not sets_aside:
                raise InputError(f"{shard}. Repeat the run's command: it redoes only that file's tasks.") from None
            _put_out_of_the_way(store, shard)


def _put_out_of_the_way(store: Store, shard: DamagedShard) -> None:
    set_aside(store, shard.path)
    if is_there(store.shard("tasks", shard.path.stem)):
        raise InputError(f"{shard}, and cannot be moved out of the store")
    warn(f"{shard}, so its tasks count as not done")
