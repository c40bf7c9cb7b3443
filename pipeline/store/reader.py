"""Reading the results of some tasks without loading the rest."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.store.contents import Contents
from thali.pipeline.store.damage import verified
from thali.pipeline.store.flushes import open_shard
from thali.pipeline.store.folder import Store
from thali.pipeline.store.schemas import RESULTS


class Reader:
    def __init__(self, store: Store, contents: Contents) -> None:
        self._store, self._contents = store, contents
        self._keys_by_row_group = lru_cache(maxsize=4096)(self._read_keys)

    def read(self, rows: pa.ChunkedArray, wanted: Collection[str] = RESULTS) -> dict[str, pa.Table]:
        """Every table of results, for these rows of the contents' `tasks`. Those not wanted are left empty."""
        tasks = self._contents.tasks.take(pc.unique(rows.drop_null()))
        found: dict[str, list[pa.Table]] = {name: [schema.empty_table()] for name, schema in RESULTS.items()}
        found["tasks"].append(tasks.drop_columns("flush"))
        for position in pc.unique(tasks["flush"]).to_pylist():
            flush = self._contents.flushes[position]
            keys = tasks["key"].filter(pc.equal(tasks["flush"], position)).combine_chunks()
            for name in (name for name in flush.sizes if name in wanted):
                found[name] += self._read_rows(name, flush.id, keys)
        return {name: pa.concat_tables(tables).combine_chunks() for name, tables in found.items()}

    def _read_rows(self, name: str, flush: str, keys: pa.Array) -> list[pa.Table]:
        groups = self._keys_by_row_group(name, flush)
        wanted = [number for number, held in enumerate(groups) if pc.any(pc.is_in(keys, held)).as_py()]

        def read(source: Path | BinaryIO) -> list[pa.Table]:
            with open_shard(source) as shard:
                tables = (shard.read_row_group(number, use_threads=False) for number in wanted)
                return [table.filter(pc.is_in(table["key"], keys)).cast(RESULTS[name]) for table in tables]

        return verified(self._store.shard(name, flush), read)

    def _read_keys(self, name: str, flush: str) -> list[pa.Array]:
        return verified(self._store.shard(name, flush), _keys_by_row_group)


def _keys_by_row_group(source: Path | BinaryIO) -> list[pa.Array]:
    with open_shard(source) as shard:
        groups = (shard.read_row_group(number, ["key"], use_threads=False) for number in range(shard.num_row_groups))
        return [pc.unique(group["key"]) for group in groups]
