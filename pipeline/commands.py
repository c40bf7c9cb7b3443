"""The jobs behind both the command and the Python functions."""

import shlex
from pathlib import Path

import pyarrow as pa

from thali.pipeline.config.request import Request
from thali.pipeline.manifest import load_manifest
from thali.pipeline.prepared import Prepared, execute
from thali.pipeline.store import compaction
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.stored_run import Counts
from thali.pipeline.terminal import counted, say, warn


def run(request: Request) -> tuple[Path, Counts]:
    """The run's folder, and how its tasks stand. A shard counts only its own, and leaves the summary to `report`."""
    prepared = Prepared.prepare(request)
    store, experiment = prepared.store, prepared.experiment
    prepared.announce()
    manifest = prepared.record()
    execute(prepared.tasks, store, experiment.executor, experiment.limits)
    if experiment.shard:
        say(f"When all shards have ended: {shlex.join(['thali', 'report', f'out={store.out}'])}")
        return store.out, Counts.of(scan(store), pa.array([task.key for task in prepared.tasks], pa.string()))
    from thali.pipeline.summary import rebuild

    return store.out, rebuild(store, manifest)


def report(out: Path) -> Counts:
    from thali.pipeline.summary import rebuild

    store = Store(out).require()
    manifest = load_manifest(store)
    for problem in scan(store).problems():
        warn(problem)
    return rebuild(store, manifest)


def compact(out: Path) -> None:
    store = Store(out).require()
    before = len(scan(store).flushes)
    for problem in compaction.compact(store):
        warn(problem)
    say(f"{store.path}: {counted(before, 'commit')} before, {len(scan(store).flushes):,} now.")
