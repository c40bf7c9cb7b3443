"""The summary tables, their exports and the report of a run folder: where they are, and reading and writing them."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from thali.pipeline.paths import CannotWrite, remove, writing
from thali.pipeline.terminal import warn

_WITHOUT_SCHEMAS = ("held_out", "leave_one_out", "sensitivity", "regions")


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


def remove_summary(out: Path) -> None:
    """All that was derived from the store. The report goes first, since it says that the rest is whole."""
    remove(report_path(out))
    remove_other_exports(out)
    remove_other_tables(out, ())
