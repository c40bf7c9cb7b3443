"""The summary tables and the report of a run folder: where they are, and reading and writing them."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from thali.pipeline.paths import writing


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
        table_path(out, name).unlink(missing_ok=True)
