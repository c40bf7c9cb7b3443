"""Rebuilding a run's summary tables and report from its store, a batch of cells at a time."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from thali.analysis.inputs import Batch, Run
from thali.analysis.summary.tables import summarise
from thali.pipeline.commands.printing import describe_effects, print_evidence, print_fit, print_forms, print_held_out
from thali.pipeline.paths import write_text, writing
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts, StoredRun, read_run
from thali.pipeline.store.summaries import (
    StoredTables,
    read_table,
    remove_other_tables,
    report_path,
    table_path,
    write_table,
)
from thali.pipeline.terminal import say, warn


def conclude_sweep(out: Path, run: Run) -> None:
    """Write the tables that compare all cells and the report, and print the best cells and any warnings."""
    from thali.analysis.report import render_report, validation
    from thali.analysis.summary.evidence import compare_by_evidence
    from thali.analysis.summary.findings import list_warnings
    from thali.analysis.summary.held_out import compare_on_held_out
    from thali.analysis.summary.leave_one_out import leave_one_out

    held_out, evidence, left_out = compare_on_held_out(run), compare_by_evidence(run), leave_one_out(run)
    for name, table in {"held_out": held_out, "evidence": evidence, "leave_one_out": left_out}.items():
        if table is not None:
            write_table(out, name, table)
    write_text(report_path(out), render_report(run, validation.validation_sections(run, StoredTables(out))))
    print_fit(run, left_out)
    if len(effects := run.table("effects", None)):
        say("\nBeyond Monte Carlo error, " + "\n".join(describe_effects(effects)))
    if held_out is not None:
        print_held_out(run, held_out)
    if evidence is not None:
        print_evidence(run, evidence)
    print_forms(run)
    say()
    for warning in list_warnings(run):
        warn(warning)


def write_summary(store: Store, manifest: Manifest, conclude: Callable[[Path, Run], None] = conclude_sweep) -> Counts:
    """Write the tables that every sweep has. `conclude` then adds its own, and the report."""

    def write(stored: StoredRun) -> Counts:
        _write_tables(store.out, stored)
        conclude(store.out, summarised_run(store.out, manifest, stored.batch))
        return stored.counts

    counts = read_run(store, manifest, write)
    say(f"Report: {report_path(store.out)}")
    return counts


def _write_tables(out: Path, stored: StoredRun) -> None:
    with ExitStack() as stack:
        writers: dict[str, pq.ParquetWriter] = {}
        for batch in stored.batches():
            for name, table in summarise(batch, stored.manifest.study).items():
                if name not in writers:
                    file = stack.enter_context(writing(table_path(out, name)))
                    writers[name] = stack.enter_context(pq.ParquetWriter(file, table.schema, compression="zstd"))
                if table.num_rows:
                    writers[name].write_table(table)
    remove_other_tables(out, writers)


def summarised_run(out: Path, manifest: Manifest, batch: Callable[[Sequence[int]], Batch]) -> Run:
    return Run(
        study=manifest.study,
        axes=tuple(manifest.cells.column_names[1:]),
        table=partial(read_table, out),
        batch=batch,
        settings=manifest.settings,
        published_cell=manifest.published_cell,
        versions=manifest.versions,
        command=manifest.command,
    )
