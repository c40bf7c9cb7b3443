"""The final states of chains, from which later rounds go on. A row of `states` is one array, as a .npy file's bytes."""

import io
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.model import Arrays
from thali.pipeline.store.contents import Contents, scan
from thali.pipeline.store.damage import DamagedShard, MissingShard
from thali.pipeline.store.folder import Store
from thali.pipeline.store.reader import Reader
from thali.pipeline.terminal import warn

BLOCK_BYTES = 2**25
BLOCK_TASKS = 1000


def as_stored(state: Arrays) -> Arrays | None:
    """The state as it would come back from the store. None if it holds more than plain arrays and numbers."""
    if not all(type(value) is np.ndarray or isinstance(value, np.generic | int | float) for value in state.values()):
        return None
    arrays = {name: np.array(value, order="A") for name, value in state.items()}
    return None if any(array.dtype.hasobject for array in arrays.values()) else arrays


def state_rows(key: str, state: Arrays) -> list[tuple]:
    rows = []
    for name, array in (as_stored(state) or {}).items():
        content = io.BytesIO()
        np.lib.format.write_array(content, array, allow_pickle=False)
        rows.append((key, name, content.getvalue()))
    return rows


class FinalStates:
    """Those of some finished tasks, which are asked for roughly in order. Only a few are in memory at once."""

    def __init__(self, store: Store, contents: Contents, keys: Sequence[str]) -> None:
        self._store, self._keys = store, pa.array(keys, pa.string())
        self._use(contents)
        sizes = contents.tasks["bytes"].take(contents.find(self._keys)["row"]).fill_null(0).to_numpy()
        self._blocks = np.cumsum(np.maximum(sizes, BLOCK_BYTES // BLOCK_TASKS)) // BLOCK_BYTES
        self._block_of = dict(zip(keys, self._blocks.tolist(), strict=True))
        self._block = lru_cache(maxsize=2)(self._read_block)
        self._unreadable: set[str] = set()

    def load(self, key: str) -> Arrays | None:
        """None if it was never stored, or is damaged."""
        stored = self._block(self._block_of[key]).get(key, {})
        arrays = {name: np.lib.format.read_array(io.BytesIO(own), allow_pickle=False) for name, own in stored.items()}
        return arrays or None

    def _use(self, contents: Contents) -> None:
        self._contents, self._reader = contents, Reader(self._store, contents)

    def _read_block(self, number: int) -> dict[str, dict[str, bytes]]:
        states: dict[str, dict[str, bytes]] = defaultdict(dict)
        for row in self._read(self._keys.filter(self._blocks == number)).to_pylist():
            states[row["key"]][row["name"]] = row["array"]
        return states

    def _read(self, keys: pa.Array) -> pa.Table:
        """A damaged file is left where it is, since the other results of its flush are still good."""
        while True:
            rows = self._contents.find(keys)["row"].drop_null()
            flushes = pa.array([flush.id for flush in self._contents.flushes], pa.string())
            held_in = flushes.take(self._contents.tasks["flush"].take(rows))
            is_lost = pc.is_in(held_in, pa.array(self._unreadable, pa.string()))
            try:
                return self._reader.read(rows.filter(pc.invert(is_lost)), ["states"])["states"]
            except DamagedShard as shard:
                self._unreadable.add(shard.path.stem)
                if isinstance(shard, MissingShard):  # merged into another flush meanwhile
                    self._use(scan(self._store))
                else:
                    warn(f"{shard}, so the final states in it are worked out again")
