"""`thali status`: how far a run has come, also while it runs."""

from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from thali.pipeline.execution.round_notices import describe_rounds
from thali.pipeline.execution.rounds import up_to_date
from thali.pipeline.planning.control import only_for_control
from thali.pipeline.store.checkpoints import Checkpoints
from thali.pipeline.store.contents import scan_and_warn
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import running_jobs
from thali.pipeline.store.manifest import load_manifest, manifest_path
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.store.summaries import report_path
from thali.pipeline.terminal import counted, duration, say


def status(out: Path) -> Counts:
    store = Store(out).require()
    manifest, jobs = load_manifest(store), running_jobs(store).values()
    manifest = manifest if jobs else up_to_date(store, manifest, sets_aside=False)
    keys, contents = manifest.keys, scan_and_warn(store)
    extended = manifest.extensions.filter(pc.field("key").is_valid())["member"]
    cells = pa.chunked_array(
        [*manifest.members["cell"].chunks, *manifest.members["cell"].take(extended).chunks], "int64"
    )
    counts, found = Counts.of(contents, keys, manifest.members), contents.find(keys)
    is_lacking = pc.and_not(pc.not_equal(found["status"], "done"), pc.is_in(keys, only_for_control(manifest.members)))
    incomplete = len(pc.unique(cells.filter(is_lacking[: len(cells)])))
    say(f"{manifest.study.name}, in {store.out}")
    say(f"Tasks: {counts}, of {counts.total:,}")
    if len(cells):
        say(f"Cells: {manifest.cells.num_rows - incomplete:,} complete, of {manifest.cells.num_rows:,}")
    for line in describe_rounds(manifest, contents):
        say(line)
    unfinished = keys.filter(pc.not_equal(found["status"], "done"))
    if paused := pc.sum(pc.is_in(pa.array(Checkpoints(store).keys, pa.string()), unfinished)).as_py():
        say(f"Checkpoints: {counted(paused, 'unfinished task')}")
    errors = Counter(contents.find(pc.unique(keys))["error"].drop_null().to_pylist())
    for error, count in errors.most_common(5):
        say(f"Failed, {counted(count, 'task')}: {error[:300]}")
    for job in jobs:
        left = f", about {duration(job.seconds_left)}" if job.seconds_left is not None else ""
        doing = f"with {counted(job.tasks_left, 'task')} to go{left}" if job.tasks_left else "planning or summarising"
        say(f"Running: process {job.pid} on {job.host}, {doing}")
    advice = f" To go on: {manifest.command}" if manifest.command else ""
    if not jobs and counts.done < counts.total:
        say(f"No job is running tasks now.{advice}")
    elif not jobs and not manifest.is_whole:
        say(f"The tasks so far are done, but its search may add tasks.{advice}")
    elif not jobs and not _is_reported(store):
        say(f"The tables and report are not written yet.{advice}")
    return counts


def _is_reported(store: Store) -> bool:
    report = report_path(store.out)
    return report.exists() and report.stat().st_mtime >= manifest_path(store).stat().st_mtime
