"""Rebuilding a run's summary tables and report from its store, a batch of cells at a time."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from thali.analysis.inputs import Run
from thali.analysis.summary.tables import summarise
from thali.pipeline.errors import InputError
from thali.pipeline.paths import write_text, writing
from thali.pipeline.store.contents import scan
from thali.pipeline.store.flushes import DamagedShard, set_aside
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts, StoredRun
from thali.pipeline.store.summaries import read_table, report_path, table_names, table_path, write_table
from thali.pipeline.terminal import counted, say, warn

MOST_PRINTED = 8


def conclude_sweep(out: Path, run: Run) -> None:
    """Write the tables that compare all cells and the report, and print the best cells and any warnings."""
    from thali.analysis.report import render_report, validation
    from thali.analysis.summary.findings import list_warnings
    from thali.analysis.summary.held_out import compare_on_held_out
    from thali.analysis.summary.leave_one_out import leave_one_out

    held_out, left_out, sections = compare_on_held_out(run), leave_one_out(run), []
    if held_out is not None:
        write_table(out, "held_out", held_out)
        sections.append(validation.held_out_section(run, held_out))
    if left_out is not None:
        write_table(out, "leave_one_out", left_out)
        sections.append(validation.leave_one_out_section(run, left_out))
    write_text(report_path(out), render_report(run, sections))
    _print_fit(run, left_out)
    if len(effects := run.table("effects", None)):
        say("\nBeyond Monte Carlo error, " + "\n".join(describe_effects(effects)))
    if held_out is not None:
        _print_held_out(run, held_out)
    say()
    for warning in list_warnings(run):
        warn(warning)


def rebuild(store: Store, manifest: Manifest, conclude: Callable[[Path, Run], None] = conclude_sweep) -> Counts:
    """Write the tables that every run has. `conclude` then adds its own, and the report."""
    while True:
        stored = StoredRun(store, manifest, scan(store))
        try:
            _write_tables(store.out, stored)
            conclude(store.out, _run(store, stored))
            break
        except DamagedShard as shard:
            put_out_of_the_way(store, shard)
    say(f"Report: {report_path(store.out)}")
    return stored.counts


def put_out_of_the_way(store: Store, shard: DamagedShard) -> None:
    if not store.shard("tasks", shard.path.stem).exists():
        return  # not damaged, but merged into another flush meanwhile
    set_aside(store, shard.path)
    if store.shard("tasks", shard.path.stem).exists():
        raise InputError(f"{shard}, and cannot be moved out of the store")
    warn(f"{shard}, so its tasks count as not done")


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
    for name in set(table_names(out)) - set(writers):  # an earlier command's, which would pass for this one's
        table_path(out, name).unlink(missing_ok=True)


def _run(store: Store, stored: StoredRun) -> Run:
    manifest = stored.manifest
    return Run(
        study=manifest.study,
        axes=tuple(manifest.cells.column_names[1:]),
        table=partial(read_table, store.out),
        batch=stored.batch,
        settings=manifest.settings,
        published_cell=manifest.published_cell,
        versions=manifest.versions,
        command=manifest.command,
    )


def _print_fit(run: Run, left_out: pd.DataFrame | None) -> None:
    from thali.analysis.summary.findings import best_cells
    from thali.analysis.summary.leave_one_out import scores

    best = best_cells(run)
    if len(best):
        chosen = f"Best {len(best)} cells, chosen on the same data that score them:"
        say(f"\n{chosen if len(best) > 1 else 'Fit to people:'}")
        say(formatted(best, run.axes))
    if run.published_cell is not None and len(fit := run.table("fit", [run.published_cell])):
        row = fit.iloc[0]
        figures = f"Spearman {row['spearman_rho']:.3f}, Pearson {row['pearson_r']:.3f}"
        say(f"The published parameters are cell {run.published_cell}: {figures}.")
    if left_out is not None:
        say(f"With each item left out of choosing the cell and the line: Pearson {scores(left_out)['pearson_r']:.3f}.")


def describe_effects(effects: pd.DataFrame) -> list[str]:
    """In how many cells all hold, then a line for each."""
    holds = effects["holds"].eq(True).fillna(False)
    by_cell, by_effect = holds.groupby(effects["cell"]).all(), holds.groupby(effects["effect"], sort=False).sum()
    details = [f"    {name}: {count:,} of {len(by_cell):,}" for name, count in by_effect.items()]
    return [f"every effect holds in {by_cell.sum():,} of {counted(len(by_cell), 'cell')}", *details]


def _print_held_out(run: Run, table: pd.DataFrame) -> None:
    columns = ["cell", *run.axes, "log_probability", "gain", "gain_se", "behind", "behind_se", "auc"]
    for condition, rows in list(table.dropna(subset="log_probability").groupby("condition", sort=False))[:MOST_PRINTED]:
        count, baseline = rows["n_held_out"].iloc[0], rows["baseline"].iloc[0]
        say(f"\nOn {count:,} held-out observations of {condition}, where the baseline has {baseline:.3f} nats each:")
        say(formatted(rows.sort_values("behind", kind="stable")[columns].head(MOST_PRINTED), run.axes))


def formatted(table: pd.DataFrame, axes: Sequence[str] = ()) -> str:
    def shown(name: str, value: object) -> str:
        if pd.isna(value):
            return "-"
        return format(value, "g" if name in axes else ".3f") if isinstance(value, float) else str(value)

    columns = [[name, *(shown(name, value) for value in table[name].tolist())] for name in table.columns]
    padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
