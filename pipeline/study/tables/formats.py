"""Table files of every format, as sheets."""

import io
import math
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.tables.delimited import read_delimited
from thali.pipeline.study.tables.files import decode, read_bytes, reading, require_size, suffix
from thali.pipeline.study.tables.json_tables import read_json
from thali.pipeline.study.tables.sheet import Sheet, matches, require_rows

TEXT = (".csv", ".tsv", ".txt", ".dat")
JSON = (".json", ".jsonl", ".ndjson")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
R_DATA = (".rda", ".rdata", ".rds")
TABLE_SUFFIXES = (*TEXT, *JSON, *SPREADSHEETS, *R_DATA, ".parquet", ".mat")


def open_sheet(
    path: Path,
    notes: list[str],
    *,
    name: str | None,
    option: str,
    expected: Collection[str] = (),
    encoding: str | None = None,
) -> Sheet:
    """The file's table called `name`, or its only one, or the only one with expected columns.

    `option` is the setting that gives `name`, for messages.
    """
    sheets = [sheet for sheet in _sheets(path, notes, expected, encoding) if sheet.top]
    names = [sheet.name for sheet in sheets]
    if not sheets:
        raise InputError(f"{path}: the file holds no table")
    if name and any(names):
        if name not in names:
            raise InputError(f"{path}: no table {name!r}. {suggestion(name, names)}")
        return sheets[names.index(name)]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if any(matches(row, expected) > 1 for row in sheet.top)]
        if len(sheets) != 1:
            raise InputError(f"{path}: holds several tables: {listing(names)}. Choose one with `{option}`.")
        notes.append(f"{path.name}: read only the table {sheets[0].name!r}, of {listing(names)}.")
    return sheets[0]


def _sheets(path: Path, notes: list[str], expected: Collection[str], encoding: str | None) -> list[Sheet]:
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
            return _r_data(path, data)
    if kind == ".mat":
        with reading(path, "a MATLAB file"):
            return _matlab(path, matlab_variables(path, data))
    text = decode(data, path, notes, encoding)
    if kind in JSON or text[:100].lstrip().startswith(("[{", '{"')):
        with reading(path, "JSON"):
            return read_json(path, text)
    return [read_delimited(path, text, expected)]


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
    import pyarrow.parquet as pq

    file = pq.ParquetFile(io.BytesIO(data))
    require_rows(path, file.metadata.num_rows)
    require_size(path, sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
    table = file.read()
    columns = zip(table.column_names, table.columns, strict=True)
    return [Sheet.of_columns(path, "", [(name, values.to_pylist()) for name, values in columns])]


def _r_data(path: Path, data: bytes) -> list[Sheet]:
    import pandas as pd
    import rdata

    content = rdata.conversion.convert(rdata.parser.parse_data(data, extension=suffix(path)), default_encoding="utf-8")
    sheets = []
    for name, frame in (content if isinstance(content, dict) else {"": content}).items():
        if isinstance(frame, pd.DataFrame):
            entries = frame.astype(object).where(frame.notna(), None)
            sheets.append(
                Sheet.of_columns(path, str(name), [(title, list(column)) for title, column in entries.items()])
            )
    return sheets


def matlab_variables(path: Path, data: bytes, *, simplify: bool = True) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{path}: MATLAB's format 7.3 is not read. Save it again with save(..., '-v7').")
    require_size(path, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
    content = loadmat(io.BytesIO(data), simplify_cells=simplify)
    return {name: value for name, value in content.items() if not name.startswith("__")}


def _matlab(path: Path, variables: Mapping[str, Any]) -> list[Sheet]:
    """Structs of columns, struct arrays, cell arrays and matrices, and the file's own vectors side by side."""
    sheets = []
    for name, value in [*variables.items(), ("workspace", variables)]:
        if isinstance(value, Mapping):
            if columns := _matlab_columns(value):
                sheets.append(Sheet.of_columns(path, name, columns))
        elif isinstance(value, list) and all(isinstance(record, dict) for record in value):
            rows = [[_matlab_entry(entry) for entry in record.values()] for record in value]
            sheets.append(Sheet.of_rows(path, name, [list(value[0]), *rows], first=0))
        elif isinstance(value, np.ndarray) and value.ndim == 2:
            sheets.append(Sheet.of_rows(path, name, [[_matlab_entry(entry) for entry in row] for row in value]))
    if not sheets:
        raise InputError(f"{path}: the file holds no struct, cell array or matrix. Convert a table with table2struct.")
    return sheets


def _matlab_columns(fields: Mapping[str, Any]) -> list[tuple[str, Sequence[object]]]:
    """The vectors of the commonest length, with each single value repeated beside them."""
    vectors = {n: v for n, v in fields.items() if isinstance(v, np.ndarray) and v.ndim == 1 and not v.dtype.names}
    lengths = [len(vector) for vector in vectors.values() if len(vector)]
    if not lengths:
        return []
    length = max(lengths, key=lengths.count)
    columns = {name: [*map(_matlab_entry, vector)] for name, vector in vectors.items() if len(vector) == length}
    constants = {name: [value] * length for name, value in fields.items() if isinstance(value, str | int | float)}
    return list((columns | constants).items()) if len(columns) > 1 else []


def _matlab_entry(value: object) -> object:
    return None if isinstance(value, np.ndarray) and not value.size else value
