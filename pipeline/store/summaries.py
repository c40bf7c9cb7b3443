"""The summary tables, their exports and the report of a run folder: where they are, and reading and writing them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from thali.pipeline.errors import InputError
from thali.pipeline.paths import CannotWrite, remove, writing
from thali.pipeline.store.exported import replace_exports, was_exported
from thali.pipeline.terminal import command_line, warn

PAPER_FOLDERS = ("latex", "methods", "figures")
_WITHOUT_SCHEMAS = ("held_out", "evidence", "leave_one_out", "sensitivity", "regions")


def table_path(out: Path, name: str) -> Path:
    return out / "summary" / f"{name}.parquet"


def table_names(out: Path) -> list[str]:
    return sorted(path.stem for path in (out / "summary").glob("[!.]*.parquet"))


def report_path(out: Path) -> Path:
    return out / "report.html"


def require_summary(out: Path) -> None:
    if not table_names(out):
        raise InputError(f"{out} has no summary yet: {command_line('report', f'out={out}')} makes it")


def read_table(out: Path, name: str, cells: Sequence[int] | None = None) -> pd.DataFrame:
    wanted = None if cells is None else [("cell", "in", [int(cell) for cell in cells] or [-1])]
    try:
        with table_path(out, name).open("rb") as file:
            return pq.read_table(file, filters=wanted).to_pandas()
    except (OSError, pa.ArrowException):
        raise unreadable(table_path(out, name)) from None


def unreadable(path: Path) -> InputError:
    return InputError(f"{path} cannot be read. `thali report` writes it again.")


class StoredTables(Mapping[str, pd.DataFrame]):
    """Each is read when it is first asked for. Columns of `schemas` that an earlier release did not write are null."""

    def __init__(self, out: Path, schemas: Mapping[str, pa.Schema] | None = None) -> None:
        self._out, self._schemas = out, schemas or {}
        self._names, self._read = table_names(out), dict[str, pd.DataFrame]()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._read:
            table = read_table(self._out, name)
            declared = self._schemas[name].names if name in self._schemas else []
            self._read[name] = table.reindex(columns=list(dict.fromkeys([*table.columns, *declared])))
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def write_table(out: Path, name: str, table: pd.DataFrame) -> None:
    with writing(table_path(out, name)) as file:
        table.to_parquet(file, compression="zstd", index=False)


def remove_other_tables(out: Path, written: Collection[str]) -> None:
    """An earlier command's tables would pass for this one's."""
    for name in set(table_names(out)) - set(written):
        remove(table_path(out, name))


def export_folder(out: Path) -> Path:
    return out / "csv"


def remove_other_exports(out: Path, kept: Collection[str] = ()) -> None:
    """A user's own files in that folder stay."""
    if not export_folder(out).is_dir():
        return
    from thali.analysis import schemas
    from thali.analysis.fitting import tables

    for name in {*schemas.SCHEMAS, *tables.SCHEMAS, *_WITHOUT_SCHEMAS, *table_names(out)}.difference(kept):
        try:
            remove(export_folder(out) / f"{name}.csv")
        except CannotWrite as error:
            warn(f"an export from an earlier request is still there: {error}")


def _empty_paper_folders(out: Path) -> None:
    """Their ledgers stay, so that the next tables are exported too."""
    for folder in (out / name for name in PAPER_FOLDERS if was_exported(out / name)):
        try:
            refusals = replace_exports(folder, {})
        except CannotWrite as error:
            refusals = [error]
        for refusal in refusals:
            warn(f"an export from an earlier request is still there: {refusal}")


def remove_summary(out: Path) -> None:
    """All that was derived from the store. The report goes first, since it says that the rest is whole."""
    remove(report_path(out))
    remove_other_exports(out)
    _empty_paper_folders(out)
    remove_other_tables(out, ())
