"""`thali export`: the summary tables as CSV, and a paper's figures, tables and methods."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from thali.analysis.summary.spreadsheet import write_csv
from thali.pipeline.errors import InputError
from thali.pipeline.paths import CannotWrite, writing
from thali.pipeline.store.claims import turn_at_the_summary
from thali.pipeline.store.exported import replace_exports, was_exported
from thali.pipeline.store.folder import Store
from thali.pipeline.store.summaries import (
    PAPER_FOLDERS,
    export_folder,
    remove_other_exports,
    require_summary,
    table_names,
    table_path,
    unreadable,
)
from thali.pipeline.terminal import command_line, counted, say, warn

EXPORT_ROWS = 4096


class _Written(NamedTuple):
    line: str  # for the terminal
    files: int
    refusals: list[CannotWrite]


def export(out: Path) -> Path:
    """Write every summary table as CSV, and the figures, LaTeX tables and methods. Returns the folder of the CSV."""
    with turn_at_the_summary(Store(out).require()):
        _write_all(out, True, PAPER_FOLDERS)
    return export_folder(out)


def refresh_export(out: Path) -> None:
    """What was exported once must not go stale. The run itself is whole, even if that can't be written."""
    try:
        _write_all(out, export_folder(out).is_dir(), [name for name in PAPER_FOLDERS if was_exported(out / name)])
    except InputError as error:
        warn(str(error))


def _write_all(out: Path, as_csv: bool, folders: Sequence[str]) -> None:
    """A file that is open in another program does not hold up the others."""
    require_summary(out)
    written = [_write_csv(out)] if as_csv else []
    written += [_write_for_paper(out, name) for name in folders]
    if refusals := [error for own in written for error in own.refusals]:
        stale = f"{len(refusals):,} of {counted(sum(own.files for own in written), 'export')} may be out of date"
        repeat = command_line("export", f"out={out}")
        raise InputError(f"{str(refusals[0]).rstrip('.')}. So {stale}, until you repeat: {repeat}")
    for own in written:
        say(own.line)


def _write_csv(out: Path) -> _Written:
    names, refusals = table_names(out), []
    remove_other_exports(out, kept=names)
    for name in names:
        try:
            _write(table_path(out, name), export_folder(out) / f"{name}.csv")
        except CannotWrite as error:
            refusals.append(error)
    return _Written(f"CSV: {counted(len(names), 'table')} in {export_folder(out)}", len(names), refusals)


def _write_for_paper(out: Path, folder: str) -> _Written:
    from thali.pipeline.commands.paper_files import MAKERS

    files, title = MAKERS[folder](out)
    try:
        refusals = replace_exports(out / folder, files)
    except CannotWrite as error:
        refusals = [error] * max(1, len(files))
    return _Written(f"{title} in {out / folder}", len(files), refusals)


def _write(path: Path, target: Path) -> None:
    try:
        with path.open("rb") as stored, writing(target) as file:
            table = pq.ParquetFile(stored)
            write_csv(table.schema_arrow, table.iter_batches(EXPORT_ROWS), file)
    except (OSError, pa.ArrowException):
        raise unreadable(path) from None
