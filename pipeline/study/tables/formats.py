"""Table files of every format, as sheets."""

import io
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.held import content_at
from thali.pipeline.study.tables.cache import read_once
from thali.pipeline.study.tables.delimited import read_delimited
from thali.pipeline.study.tables.files import Unfinished, decode, find_files, read_bytes, reading, require_size, suffix
from thali.pipeline.study.tables.frames import held_sheet
from thali.pipeline.study.tables.json_tables import read_json
from thali.pipeline.study.tables.r_data import read_r_data
from thali.pipeline.study.tables.sheet import Sheet, matches, require_rows
from thali.pipeline.study.tables.values import as_text, clean

TEXT = (".csv", ".tsv", ".txt", ".dat")
JSON = (".json", ".jsonl", ".ndjson")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
R_DATA = (".rda", ".rdata", ".rds")
STATISTICS = {".sav": "an SPSS file", ".zsav": "an SPSS file", ".dta": "a Stata file"}
TABLE_SUFFIXES = (*TEXT, *JSON, *SPREADSHEETS, *R_DATA, ".parquet", ".mat")


def find_tables(name: str, folder: Path, notes: list[str]) -> tuple[list[Path], bool]:
    """As `find_files`. An SPSS or Stata file beside other tables is usually their merged copy, and is left out."""
    with suppress(InputError):
        return find_files(name, folder, TABLE_SUFFIXES, notes)
    return find_files(name, folder, (*TABLE_SUFFIXES, *STATISTICS), notes)


def open_sheets(
    path: Path,
    notes: list[str],
    *,
    name: str | None,
    option: str,
    expected: Collection[str] = (),
    encoding: str | None = None,
) -> list[Sheet]:
    """The file's tables that `name` matches, or its only one, or the only one with expected columns.

    `option` is the setting that gives `name`, for messages.
    """
    sheets = [sheet for sheet in _sheets(path, notes, expected, encoding) if sheet.top]
    names = [sheet.name for sheet in sheets]
    if not sheets:
        raise Unfinished(f"{path}: the file holds no table")
    if name and any(names):
        if name in names:
            return [sheets[names.index(name)]]
        if not (found := [sheet for sheet in sheets if "*" in name and fnmatchcase(sheet.name, name)]):
            raise InputError(f"{path}: no table {name!r}. {suggestion(name, names)}")
        return _with_expected(path, found, expected, notes)
    if len(sheets) > 1:
        sheets = _outermost([sheet for sheet in sheets if _has_expected(sheet, expected)] or sheets)
        if len(sheets) != 1:
            every = f', or read them all with `{option}: "*"`' if option.endswith("table") else ""
            raise InputError(f"{path}: holds several tables: {listing(names)}. Choose one with `{option}`{every}.")
        notes.append(f"{path.name}: read only the table {sheets[0].name!r}, of {listing(names)}.")
    return sheets


def open_sheet(path: Path, notes: list[str], *, option: str, **choice: Any) -> Sheet:
    """As `open_sheets`, where only one will do."""
    sheets = open_sheets(path, notes, option=option, **choice)
    if len(sheets) > 1:
        raise InputError(f"{path}: `{option}` must name one table here, not {listing(one.name for one in sheets)}")
    return sheets[0]


def _has_expected(sheet: Sheet, expected: Collection[str]) -> bool:
    return any(matches(row, expected) > 1 for row in sheet.top)


def _outermost(sheets: list[Sheet]) -> list[Sheet]:
    depth = min(sheet.depth for sheet in sheets)
    return [sheet for sheet in sheets if sheet.depth == depth]


def _with_expected(path: Path, sheets: list[Sheet], expected: Collection[str], notes: list[str]) -> list[Sheet]:
    """Without a workbook's cover sheet, or its notes."""
    kept = [sheet for sheet in sheets if any(matches(row, expected) for row in sheet.top)] or sheets
    if others := [sheet.name for sheet in sheets if sheet not in kept]:
        notes.append(f"{path.name}: left out the tables {listing(others, 5)}, which have none of the columns.")
    return kept


def _sheets(path: Path, notes: list[str], expected: Collection[str], encoding: str | None) -> list[Sheet]:
    if content_at(path) is not None:
        return [held_sheet(path)]
    data, kind = read_bytes(path), suffix(path)
    # Lab software writes text under the name .xls, and people rename workbooks to .csv.
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        with reading(path, "a spreadsheet"):
            return _spreadsheet(path, data)
    if kind == ".parquet":
        with reading(path, "Parquet"):
            return _parquet(path, data)
    if kind in R_DATA:
        with reading(path, "R data"):
            return read_once(path, data, read_r_data)
    if kind in STATISTICS:
        with reading(path, STATISTICS[kind]):
            return _statistics(path, data, encoding)
    if kind == ".mat":
        from thali.pipeline.study.tables.matlab import read_matlab

        with reading(path, "a MATLAB file"):
            return read_matlab(path, data, expected)
    text = decode(data, path, notes, encoding)
    if kind in JSON or text[:100].lstrip().startswith(("[{", '{"')):
        with reading(path, "JSON"):
            return read_json(path, text, expected)
    return [read_delimited(path, text, expected, notes)]


def require_unpacked_size(path: Path, data: bytes) -> None:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require_size(path, sum(member.file_size for member in archive.infolist()))


def _spreadsheet(path: Path, data: bytes) -> list[Sheet]:
    from python_calamine import CalamineWorkbook

    require_unpacked_size(path, data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return [
        Sheet.of_rows(path, name, book.get_sheet_by_name(name).to_python(skip_empty_area=False))
        for name in book.sheet_names
    ]


def _parquet(path: Path, data: bytes) -> list[Sheet]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(io.BytesIO(data))
    require_rows(path, file.metadata.num_rows)
    require_size(path, sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
    table = file.read().unify_dictionaries()
    columns = list(zip(table.column_names, table.columns, strict=True))
    sheet = Sheet.of_columns(path, "", [(name, values.to_pylist()) for name, values in columns])
    # Only an ordered factor's levels are in an order that somebody chose.
    levels = {
        clean(name): [clean(as_text(level)) for level in values.chunk(0).dictionary.to_pylist()]
        for name, values in columns
        if pa.types.is_dictionary(values.type) and values.type.ordered and values.num_chunks
    }
    return [replace(sheet, levels=levels)]


def _statistics(path: Path, data: bytes, encoding: str | None) -> list[Sheet]:
    """Values that the file declares missing come out empty."""
    import pyreadstat

    read = pyreadstat.read_dta if suffix(path) == ".dta" else pyreadstat.read_sav
    require_rows(path, read(io.BytesIO(data), metadataonly=True, encoding=encoding)[1].number_rows or 0)
    columns, about = read(io.BytesIO(data), output_format="dict", encoding=encoding)
    labels = {
        title: {as_text(value): clean(label) for value, label in own.items()}
        for title, own in about.variable_value_labels.items()
    }
    return [replace(Sheet.of_columns(path, "", list(columns.items())), labels=labels)]
