"""Gathers finished tasks and flushes them, merging its own flushes so that a long run leaves few files."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa

from thali.pipeline.errors import InputError
from thali.pipeline.paths import patiently
from thali.pipeline.store.compaction import MERGED_BYTES, merge
from thali.pipeline.store.damage import DamagedShard
from thali.pipeline.store.flushes import new_flush_id, write_flush, write_shard
from thali.pipeline.store.folder import Store

FAN_IN = 24  # so many flushes of one generation become one of the next


class Writer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._generations: dict[int, list[tuple[str, int]]] = defaultdict(list)
        self.waiting_bytes = 0

    def add(self, tables: Mapping[str, pa.Table]) -> None:
        for name, table in tables.items():
            self._waiting[name].append(table)
            self.waiting_bytes += table.nbytes

    def flush(self) -> list[str]:
        """Returns the keys of the tasks that are now stored. What cannot be written is dropped."""
        tables = {name: pa.concat_tables(parts) for name, parts in self._waiting.items()}
        flush, size = new_flush_id(), self.waiting_bytes
        self._waiting.clear()
        self.waiting_bytes = 0
        if "failures" in tables:
            failures = tables.pop("failures")
            patiently(lambda: write_shard(self._store.shard("failures", flush), failures))
        if not tables:
            return []
        patiently(lambda: write_flush(self._store, flush, tables))
        self._note(0, flush, size)
        return tables["tasks"]["key"].to_pylist()

    def _note(self, generation: int, flush: str, size: int) -> None:
        if size > MERGED_BYTES // 4:
            return
        peers = self._generations[generation]
        peers.append((flush, size))
        total = sum(size for _, size in peers)
        if len(peers) >= FAN_IN or total > MERGED_BYTES // 2:
            del self._generations[generation]
            # Merging can wait. `thali compact` was first, or the next reader or writer will name the file.
            with suppress(DamagedShard, InputError):
                self._note(generation + 1, merge(self._store, [flush for flush, _ in peers]), total)
