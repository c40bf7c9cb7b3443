"""`thali export`: the summary tables as CSV."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from thali.analysis.summary.spreadsheet import write_csv
from thali.pipeline.errors import InputError
from thali.pipeline.paths import CannotWrite, writing
from thali.pipeline.store.claims import turn_at_the_summary
from thali.pipeline.store.folder import Store
from thali.pipeline.store.summaries import export_folder, remove_other_exports, table_names, table_path
from thali.pipeline.terminal import command_line, counted, say, warn

EXPORT_ROWS = 4096


def export(out: Path) -> Path:
    """Write every summary table as CSV, and return their folder."""
    with turn_at_the_summary(Store(out).require()):
        _write_all(out)
    return export_folder(out)


def refresh_export(out: Path) -> None:
    """Tables that were exported once must not go stale. The run itself is whole, even if they can't be written."""
    if export_folder(out).is_dir():
        try:
            _write_all(out)
        except InputError as error:
            warn(str(error))


def _write_all(out: Path) -> None:
    """A file that is open in a spreadsheet does not hold up the others."""
    if not (names := table_names(out)):
        raise InputError(f"{out} has no summary yet: {command_line('report', f'out={out}')} makes it")
    remove_other_exports(out, kept=names)
    refusals = []
    for name in names:
        try:
            _write(table_path(out, name), export_folder(out) / f"{name}.csv")
        except CannotWrite as error:
            refusals.append(str(error).rstrip("."))
    if refusals:
        stale = f"{len(refusals):,} of {counted(len(names), 'export')} may be out of date"
        raise InputError(f"{refusals[0]}. So {stale}, until you repeat: {command_line('export', f'out={out}')}")
    say(f"CSV: {counted(len(names), 'table')} in {export_folder(out)}")


def _write(path: Path, target: Path) -> None:
    try:
        with path.open("rb") as stored, writing(target) as file:
            table = pq.ParquetFile(stored)
            write_csv(table.schema_arrow, table.iter_batches(EXPORT_ROWS), file)
    except (OSError, pa.ArrowException):
        raise InputError(f"{path} cannot be read. `thali report` writes it again.") from None
