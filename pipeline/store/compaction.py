"""Merging many small flushes into few. A flush is removed only after the one that holds its tasks is committed."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.paths import remove
from thali.pipeline.store.contents import Flush, scan
from thali.pipeline.store.damage import DamagedShard, MissingShard
from thali.pipeline.store.flushes import (
    FLUSH_ID,
    has_commit,
    new_flush_id,
    read_commit,
    read_shard,
    remove_flush,
    write_flush,
)
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import running_jobs
from thali.pipeline.store.schemas import RESULTS

MERGED_BYTES = 2**27  # in memory
ABANDONED_SECONDS = 24 * 3600  # a younger file without a commit may be part of a flush that is being written


def compact(store: Store) -> list[str]:
    """Returns the problems found. Safe beside running jobs, readers and other compactions."""
    contents = scan(store)
    problems = contents.problems()
    for flushes in _groups(contents.flushes):
        try:
            merge(store, [flush.id for flush in flushes])
        except DamagedShard as shard:
            problems += [f"{shard}, so its neighbours were not merged"] if not isinstance(shard, MissingShard) else []
    _remove_leftovers(store, set(contents.tasks["key"].to_pylist()))
    return problems


def merge(store: Store, flushes: Sequence[str]) -> str:
    parts: dict[str, list[pa.Table]] = {name: [] for name in RESULTS}
    seen: set[str] = set()
    for flush in flushes:
        tasks, sizes = read_commit(store, flush)
        keys = set(tasks["key"].to_pylist())
        repeated = pa.array(keys & seen, pa.string())
        seen |= keys
        for name, table in {"tasks": tasks, **{name: read_shard(store, name, flush) for name in sizes}}.items():
            parts[name].append(table.filter(pc.invert(pc.is_in(table["key"], repeated))) if len(repeated) else table)
    merged = new_flush_id(after=flushes[0])
    write_flush(store, merged, {name: pa.concat_tables(tables) for name, tables in parts.items() if tables})
    for flush in flushes:
        remove_flush(store, flush)
    return merged


def _groups(flushes: Sequence[Flush]) -> Iterator[list[Flush]]:
    """Runs of two or more neighbours that fit in one flush."""
    group: list[Flush] = []
    total = 0
    for flush in flushes:
        if total + flush.bytes > MERGED_BYTES:
            yield from [group] if len(group) > 1 else []
            group, total = [], 0
        group.append(flush)
        total += flush.bytes
    yield from [group] if len(group) > 1 else []


def _remove_leftovers(store: Store, done: set[str]) -> None:
    """What killed jobs left behind."""
    abandoned = [*store.out.glob(".*.partial"), *store.out.glob("summary/.*.partial")]
    abandoned += [*store.path.glob("*/.*.partial"), *store.path.glob("running/*.json")]
    live = {path.stem for path in running_jobs(store)} | {"summary"}
    abandoned += (path for path in store.path.glob("running/*.lock") if path.stem not in live)
    for name in RESULTS:
        shards = (path for path in (store.path / name).glob("*.parquet") if FLUSH_ID.fullmatch(path.stem))
        abandoned += (path for path in shards if not has_commit(store, path.stem))
    for path in abandoned:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                remove(path)
    for path in store.path.glob("checkpoints/*.npz"):
        if path.stem in done:
            remove(path)
