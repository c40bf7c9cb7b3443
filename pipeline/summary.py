"""Rebuilding a run's summary tables and report from its store, a batch of cells at a time."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from thali.analysis.inputs import Run
from thali.analysis.summary import summarise
from thali.pipeline.errors import InputError
from thali.pipeline.files import write_text, writing
from thali.pipeline.manifest import Manifest
from thali.pipeline.store.contents import scan
from thali.pipeline.store.flushes import DamagedShard, set_aside
from thali.pipeline.store.folder import Store
from thali.pipeline.stored_run import Counts, StoredRun
from thali.pipeline.terminal import say, warn


def table_path(out: Path, name: str) -> Path:
    return out / "summary" / f"{name}.parquet"


def table_names(out: Path) -> list[str]:
    return sorted(path.stem for path in (out / "summary").glob("[!.]*.parquet"))


def report_path(out: Path) -> Path:
    return out / "report.html"


def read_table(out: Path, name: str, cells: Sequence[int] | None = None) -> pd.DataFrame:
    wanted = None if cells is None else [("cell", "in", [int(cell) for cell in cells] or [-1])]
    with table_path(out, name).open("rb") as file:
        return pq.read_table(file, filters=wanted).to_pandas()


def write_table(out: Path, name: str, table: pd.DataFrame) -> None:
    with writing(table_path(out, name)) as file:
        table.to_parquet(file, compression="zstd", index=False)


def conclude_sweep(out: Path, run: Run) -> None:
    """Write the report, and print the best cells and any warnings."""
    from thali.analysis.report import render_report

    write_text(report_path(out), render_report(run))
    _print_findings(run)


def rebuild(store: Store, manifest: Manifest, conclude: Callable[[Path, Run], None] = conclude_sweep) -> Counts:
    """Write the tables that every run has. `conclude` then adds its own, and the report."""
    while True:
        stored = StoredRun(store, manifest, scan(store))
        try:
            _write_tables(store.out, stored)
            conclude(store.out, _run(store, stored))
            break
        except DamagedShard as shard:
            _put_out_of_the_way(store, shard)
    say(f"Report: {report_path(store.out)}")
    return stored.counts


def _put_out_of_the_way(store: Store, shard: DamagedShard) -> None:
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


def _print_findings(run: Run) -> None:
    from thali.analysis.findings import best_cells, list_warnings

    best = best_cells(run)
    if len(best):
        chosen = f"Best {len(best)} cells, chosen on the same data that score them:"
        say(f"\n{chosen if len(best) > 1 else 'Fit to people:'}")
        say(formatted(best, run.axes))
    if run.published_cell is not None and len(fit := run.table("fit", [run.published_cell])):
        row = fit.iloc[0]
        figures = f"Spearman {row['spearman_rho']:.3f}, Pearson {row['pearson_r']:.3f}"
        say(f"The published parameters are cell {run.published_cell}: {figures}.")
    say()
    for warning in list_warnings(run):
        warn(warning)


def formatted(table: pd.DataFrame, axes: Sequence[str] = ()) -> str:
    def shown(name: str, value: object) -> str:
        if pd.isna(value):
            return "-"
        return format(value, "g" if name in axes else ".3f") if isinstance(value, float) else str(value)

    columns = [[name, *(shown(name, value) for value in table[name].tolist())] for name in table.columns]
    padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
