"""Writing, reading and removing one flush."""

import json
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from thali.pipeline.paths import writing
from thali.pipeline.store.folder import Store
from thali.pipeline.store.schemas import RESULTS, SCHEMAS

FLUSH_ID = re.compile(r"\d{20}-[0-9a-f]{12}")
ROW_GROUP_BYTES = 2**21  # a reader of a few tasks reads whole row groups
_SIZES = b"thali.sizes"
UNREADABLE = (OSError, pa.ArrowException, ValueError, KeyError)


class DamagedShard(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} {cause}")
        self.path = path


def new_flush_id(after: str | None = None) -> str:
    """Ids sort by time. A merged flush keeps the time of its first part, and so its place among duplicates."""
    moment = after.partition("-")[0] if after else f"{time.time_ns():020d}"
    return f"{moment}-{secrets.token_hex(6)}"


def write_flush(store: Store, flush: str, tables: Mapping[str, pa.Table]) -> None:
    sizes: dict[str, int] = {}
    try:
        for name, table in tables.items():
            if name != "tasks" and table.num_rows:
                sizes[name] = write_shard(store.shard(name, flush), table)
        write_shard(store.shard("tasks", flush), tables["tasks"].replace_schema_metadata({_SIZES: json.dumps(sizes)}))
    except BaseException:
        remove_flush(store, flush)
        raise


def write_shard(path: Path, table: pa.Table) -> int:
    rows = max(1, table.num_rows * ROW_GROUP_BYTES // max(1, table.nbytes))
    with writing(path) as file:
        pq.write_table(table, file, row_group_size=rows, compression="zstd", write_page_checksum=True)
        return file.tell()


def open_shard(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, page_checksum_verification=True)


def read_shard(store: Store, table: str, flush: str) -> pa.Table:
    path = store.shard(table, flush)
    try:
        with open_shard(path) as shard:
            return shard.read(use_threads=False).cast(SCHEMAS[table])
    except UNREADABLE:
        raise DamagedShard(path, "cannot be read") from None


def read_commit(store: Store, flush: str) -> tuple[pa.Table, dict[str, int]]:
    """A flush's tasks, and the size of each of its other files, which are checked against it."""
    path = store.shard("tasks", flush)
    try:
        with open_shard(path) as shard:
            sizes = json.loads(shard.schema_arrow.metadata[_SIZES])
            tasks = shard.read(use_threads=False).cast(RESULTS["tasks"])
    except (*UNREADABLE, TypeError):
        raise DamagedShard(path, "cannot be read") from None
    for name, size in sizes.items():
        try:
            found = store.shard(name, flush).stat().st_size
        except OSError:
            raise DamagedShard(store.shard(name, flush), "is missing") from None
        if found != size:
            raise DamagedShard(store.shard(name, flush), f"has {found:,} bytes, not the {size:,} that were written")
    return tasks, sizes


def remove_flush(store: Store, flush: str) -> None:
    for name in RESULTS:  # the commit first
        store.shard(name, flush).unlink(missing_ok=True)


def set_aside(store: Store, path: Path) -> None:
    """Move the flush of a damaged file out of the tables, deleting nothing."""
    for name in ("failures",) if path.parent.name == "failures" else RESULTS:
        with suppress(OSError):  # a store that cannot be changed can still be read
            (store.path / "damaged").mkdir(exist_ok=True)
            store.shard(name, path.stem).rename(store.path / "damaged" / f"{path.stem}.{name}")
