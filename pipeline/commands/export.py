"""`thali export`: the summary tables as CSV."""

import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from thali.analysis.summary.spreadsheet import write_csv
from thali.pipeline.errors import InputError
from thali.pipeline.paths import writing
from thali.pipeline.store.folder import Store
from thali.pipeline.store.summaries import table_names, table_path
from thali.pipeline.terminal import counted, say

EXPORT_ROWS = 4096


def export(out: Path) -> Path:
    """Write every summary table as CSV, and return their folder."""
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


def refresh_export(out: Path) -> None:
    """Tables that were exported once must not go stale."""
    if (out / "csv").is_dir():
        export(out)
