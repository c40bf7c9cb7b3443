"""Writing, reading and removing one flush."""

import json
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from thali.pipeline.paths import CannotWrite, remove, writing
from thali.pipeline.store.damage import DamagedShard, MissingShard, asked, is_there, verified
from thali.pipeline.store.folder import Store
from thali.pipeline.store.schemas import RESULTS, SCHEMAS

FLUSH_ID = re.compile(r"\d{20}-[0-9a-f]{12}")
ROW_GROUP_BYTES = 2**21  # a reader of a few tasks reads whole row groups
_SIZES = b"thali.sizes"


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


def open_shard(source: Path | BinaryIO) -> pq.ParquetFile:
    return pq.ParquetFile(source, page_checksum_verification=True)


def read_shard(store: Store, table: str, flush: str) -> pa.Table:
    return verified(store.shard(table, flush), lambda source: _read(source, table)[0])


def read_commit(store: Store, flush: str) -> tuple[pa.Table, dict[str, int]]:
    """A flush's tasks, and the size of each of its other files, which are checked against it."""
    tasks, sizes = verified(store.shard("tasks", flush), lambda source: _read(source, "tasks"))
    for name, size in sizes.items():
        path = store.shard(name, flush)
        try:
            # Another machine's file may be listed with an old size until it is opened.
            found = asked(path, Path.stat).st_size
            found = found if found == size else len(asked(path, Path.read_bytes))
        except FileNotFoundError:
            raise MissingShard(path) from None
        if found != size:
            raise DamagedShard(path, f"has {found:,} bytes, not the {size:,} that were written")
    return tasks, sizes


def _read(source: Path | BinaryIO, table: str) -> tuple[pa.Table, dict[str, int]]:
    with open_shard(source) as shard:
        sizes = json.loads(shard.schema_arrow.metadata[_SIZES]) if table == "tasks" else {}
        return shard.read(use_threads=False).cast(SCHEMAS[table]), sizes


def has_commit(store: Store, flush: str) -> bool:
    """Among the tables, or set aside."""
    return is_there(store.shard("tasks", flush)) or is_there(_aside(store, "tasks", flush))


def remove_flush(store: Store, flush: str) -> None:
    """The commit goes first. Whatever can't be removed is harmless, and is left to a later compaction."""
    with suppress(CannotWrite):
        for name in RESULTS:
            remove(store.shard(name, flush))


def set_aside(store: Store, path: Path) -> None:
    """Move the flush of a damaged file out of the tables, deleting nothing."""
    for name in ("failures",) if path.parent.name == "failures" else RESULTS:
        with suppress(OSError):  # a store that cannot be changed can still be read
            (store.path / "damaged").mkdir(exist_ok=True)
            store.shard(name, path.stem).rename(_aside(store, name, path.stem))


def take_back(store: Store) -> int:
    """Return to the tables the flushes that were set aside and are whole. Returns their number."""
    count = 0
    for flush in sorted(path.stem for path in store.path.glob("damaged/*.tasks") if FLUSH_ID.fullmatch(path.stem)):
        with suppress(DamagedShard):
            _, sizes = verified(_aside(store, "tasks", flush), partial(_read, table="tasks"))
            for name in sizes.keys() & RESULTS:
                verified(_aside(store, name, flush), partial(_read, table=name))
            if all(name in RESULTS and _aside(store, name, flush).stat().st_size == sizes[name] for name in sizes):
                for name in (*sizes, "tasks"):
                    store.shard(name, flush).parent.mkdir(exist_ok=True)
                    _aside(store, name, flush).replace(store.shard(name, flush))
                count += 1
    return count


def _aside(store: Store, table: str, flush: str) -> Path:
    return store.path / "damaged" / f"{flush}.{table}"
