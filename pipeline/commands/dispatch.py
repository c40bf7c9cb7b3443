"""The jobs behind both the command and the Python functions."""

import shlex
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from thali.analysis.summary.spreadsheet import write_csv
from thali.pipeline.commands import status as overview
from thali.pipeline.commands.registry import JOBS
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Prepared
from thali.pipeline.paths import writing
from thali.pipeline.store import compaction
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.terminal import counted, say, warn

EXPORT_ROWS = 4096


def perform(request: Request) -> tuple[Path, Counts]:
    """The run's folder, and how its tasks stand."""
    experiment = Experiment(request)
    if request.verb == "run" and experiment.command != "run":
        subject = f"experiment={experiment.name} is" if experiment.name else "these settings are"
        raise InputError(
            f"{subject} for `thali {experiment.command}`. To run only the grid, without that analysis, add command=run."
        )
    job = JOBS[request.verb].load()
    if experiment.shard:
        return _shard(job.prepare(request))
    out, counts = job.perform(request)
    _refresh_export(out)
    return out, counts


def _shard(prepared: Prepared) -> tuple[Path, Counts]:
    """A shard counts only its own tasks, and leaves the summary to a last command."""
    store, request = prepared.store, prepared.experiment.request
    prepared.run()
    last = shlex.join(["thali", "report", f"out={store.out}"])
    if JOBS[request.verb].searches:
        last = request.command or "the same call without `shard`"
    say(f"When all shards have ended: {last}")
    return store.out, Counts.of(scan(store), pa.array([task.key for task in prepared.tasks], pa.string()))


def prepare(request: Request) -> Prepared:
    """The first tasks of whichever command the experiment is for."""
    verb = Experiment(request).command
    return JOBS[verb].load().prepare(replace(request, verb=verb))


def plan(request: Request) -> overview.Estimate:
    prepared = prepare(request)
    estimate = overview.show_plan(prepared)
    if prepared.search and prepared.plan.cells:
        verb = prepared.experiment.request.verb
        say(f"This is the first round of `thali {verb}`. Refining an emulator, and fitting through it, take more.")
    return estimate


def report(out: Path) -> Counts:
    store = Store(out).require()
    manifest = load_manifest(store)
    for problem in scan(store).problems():
        warn(problem)
    counts = JOBS[manifest.settings.get("command", "run")].load().rebuild(store, manifest)
    _refresh_export(out)
    return counts


def compact(out: Path) -> None:
    store = Store(out).require()
    before = len(scan(store).flushes)
    for problem in compaction.compact(store):
        warn(problem)
    say(f"{store.path}: {counted(before, 'commit')} before, {len(scan(store).flushes):,} now.")


def export(out: Path) -> Path:
    """Write every summary table as CSV, and return their folder."""
    from thali.pipeline.store.summaries import table_names, table_path

    Store(out).require()
    tables, folder = [table_path(out, name) for name in table_names(out)], out / "csv"
    if not tables:
        raise InputError(f"{out} has no summary yet: {shlex.join(['thali', 'report', f'out={out}'])} makes it")
    for path in tables:
        try:
            with path.open("rb") as stored, writing(folder / f"{path.stem}.csv") as file:
                table = pq.ParquetFile(stored)
                write_csv(table.schema_arrow, table.iter_batches(EXPORT_ROWS), file)
        except (OSError, pa.ArrowException):
            raise InputError(f"{path} cannot be read. `thali report` writes it again.") from None
    say(f"CSV: {counted(len(tables), 'table')} in {folder}")
    return folder


def _refresh_export(out: Path) -> None:
    """Tables that were exported once must not go stale."""
    if (out / "csv").is_dir():
        export(out)
