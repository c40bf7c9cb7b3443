"""Objects from one file of numbers: an array, or a table with one object a row."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.held import content_at
from thali.pipeline.study.tables.files import read_bytes, reading, suffix
from thali.pipeline.study.tables.formats import open_sheet, require_unpacked_size
from thali.pipeline.study.tables.frames import named_by_index
from thali.pipeline.study.tables.sheet import Row, Sheet, matches
from thali.pipeline.study.tables.table import Table, below_title, skipped_rows
from thali.pipeline.study.tables.values import (
    NumberError,
    as_text,
    clean,
    fold_name,
    is_missing,
    is_number,
    parse_numbers,
)

NAME_COLUMNS = ("name", "item", "id", "object", "stimulus")
NAME_JOINER = "_"  # between the parts of a name that several arrays or columns make
_NAMES_ARRAY = "names"


class Array(NamedTuple):
    values: np.ndarray  # NaN where a table's entry is missing
    names: list[str] | None
    labels: list[str] | None
    columns: tuple[str, ...] = ()  # the titles of the values, where a table has a header


def read_array(
    path: Path, name: str | None, label_column: str | None, notes: list[str], name_arrays: Sequence[str] = ()
) -> Array:
    """`name_arrays` count only in a file of several arrays that has none called `names`."""
    if isinstance(held := content_at(path), np.ndarray) and (held.dtype.kind in "biuf" or held.ndim > 2):
        return _from_memory(path, held, label_column)
    if held is not None or suffix(path) not in (".npy", ".npz", ".mat"):
        return _from_table(path, name, label_column, notes)
    data = read_bytes(path)
    if suffix(path) == ".mat":
        from thali.pipeline.study.tables.matlab import is_table, matlab_variables

        with reading(path, "a MATLAB file"):
            variables = matlab_variables(path, data)
        tables = [key for key, value in variables.items() if is_table(value)]
        if name in tables or (not name and tables and len(tables) == len(variables)):
            return _from_table(path, name, label_column, notes)
        variables = {key: value for key, value in variables.items() if key not in tables}
    else:
        with reading(path, "a NumPy file"):
            variables = _numpy_variables(path, data)
    names = variables.pop(_NAMES_ARRAY, None)
    if label_column and label_column not in variables:
        raise InputError(f"{path}: no array of labels called {label_column!r}. {suggestion(label_column, variables)}")
    labels = variables.pop(label_column) if label_column else None
    texts = [None if entries is None else names_in(entries) for entries in (names, labels)]
    if name_arrays and names is None:
        texts[0] = _joined_names(path, variables, name_arrays)
        variables = {key: value for key, value in variables.items() if key not in name_arrays}
    return Array(_choose(path, variables, name), texts[0], texts[1])


def _joined_names(path: Path, variables: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    for key in keys:
        if key not in variables:
            known = [name for name in variables if name]
            advice = suggestion(key, known) if known else "Save the images and their names in one .npz file."
            raise InputError(f"{path}: no array called {key!r} to name the images by. {advice}")
    parts = [names_in(variables[key]) for key in keys]
    if len(set(map(len, parts))) > 1:
        sizes = ", ".join(f"{key} has {len(own):,}" for key, own in zip(keys, parts, strict=True))
        raise InputError(f"{path}: the arrays that name the images must have one entry for each, but {sizes}")
    return list(map(NAME_JOINER.join, zip(*parts, strict=True)))


def _from_memory(path: Path, values: np.ndarray, label_column: str | None) -> Array:
    if label_column:
        raise InputError(f"{path} has no column {label_column!r}: give `labels` as a list, with one for each image")
    if values.dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers")
    with reading(path, "numbers"):
        return Array(values if values.dtype.kind in "biuf" else values.astype(float), None, None)


def _numpy_variables(path: Path, data: bytes) -> dict[str, Any]:
    if not data.startswith((b"\x93NUMPY", b"PK")):
        raise InputError(f"{path}: not a file written by numpy.save or numpy.savez")
    require_unpacked_size(path, data)
    try:
        content = np.load(io.BytesIO(data), allow_pickle=False)
        return {"": content} if isinstance(content, np.ndarray) else dict(content)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{path}: holds Python objects, which are never loaded. Save numbers or text, with images of one size. "
            "Text from pandas needs `.to_numpy(str)`."
        ) from None


def names_in(entries: Any) -> list[str]:
    """MATLAB wraps each entry of a cell array in an array."""
    return [clean("".join(as_text(part) for part in np.ravel(np.asarray(entry)))) for entry in np.ravel(entries)]


def _choose(path: Path, variables: Mapping[str, Any], name: str | None) -> np.ndarray:
    from scipy.sparse import issparse

    dense = {key: value.toarray() if issparse(value) else np.asarray(value) for key, value in variables.items()}
    numeric = {key: value for key, value in dense.items() if value.dtype.kind in "biuf"}
    if not numeric:
        raise InputError(f"{path}: the file holds no array of real numbers")
    if name and "" not in numeric:
        if name not in numeric:
            raise InputError(f"{path}: no array of numbers called {name!r}. {suggestion(name, numeric)}")
        return numeric[name]
    candidates = [key for key, value in numeric.items() if value.ndim > 1 and value.size > 1] or list(numeric)
    if len(candidates) > 1:
        raise InputError(
            f"{path}: holds several arrays: {listing(candidates)}. "
            f"Choose one, as in {{path: {path.name}, array: {candidates[0]}}}."
        )
    return numeric[candidates[0]]


def _from_table(path: Path, name: str | None, label_column: str | None, notes: list[str]) -> Array:
    sheet = named_by_index(open_sheet(path, notes, name=name, option="array"))
    table = find_table(sheet)
    skipped: Counter[str] = Counter()
    rows = list(table.body(skipped))
    if not rows:
        raise InputError(f"{sheet.place()}: there are no rows of numbers")
    category = table.position(label_column, "(label_column)") if label_column else None
    label, used, unused = _columns(table, rows, category)
    if skipped or unused:
        columns = f" Columns with no numbers were left out: {listing(unused, 5)}." if unused else ""
        notes.append(f"{path.name}: {len(rows):,} objects of {len(used):,} values.{skipped_rows(skipped)}{columns}")
    try:
        numbers = parse_numbers(
            dict.fromkeys(row.entries[i] for row in rows for i in used), likely=sheet.likely_decimal
        )
    except NumberError as error:
        row, index = next((row, i) for row in rows for i in used if row.entries[i] == error.text)
        raise InputError(f"{sheet.place(row.number)}, column {index + 1}: {error}") from None
    values = np.array([[numbers[row.entries[index]] for index in used] for row in rows])
    texts = [None if index is None else [clean(row.entries[index]) for row in rows] for index in (label, category)]
    titles = tuple(fold_name(table.names[index]) for index in used) if table.header_rows else ()
    return Array(values, texts[0], texts[1], titles)


def find_table(sheet: Sheet) -> Table:
    first = below_title(sheet)
    for title in sheet.top[:first]:
        # A first row that lost its separators, or its end, would otherwise pass for a title.
        if is_number("".join(title.entries)):
            raise InputError(f"{sheet.place(title.number)}: one number, where {sheet.top[first].filled} are expected")
    if sheet.untitled or not _is_header(sheet.top[first]):
        return Table.numbered(sheet, first)
    # Details of the export, or names for groups of columns, may stand above the column names.
    words = list(takewhile(lambda row: not any(map(is_number, row.entries)), sheet.top[first:]))
    if sheet.top[first].number:
        first += next((index for index, row in enumerate(words) if matches(row, NAME_COLUMNS)), 0)
    return Table(sheet, [clean(entry) for entry in sheet.top[first].entries], first, header_rows=1)


def _columns(table: Table, rows: list[Row], category: int | None) -> tuple[int | None, list[int], list[str]]:
    """The column of names, the columns of values, and the titles of those that are neither."""
    width = min(len(table.names), *(len(row.entries) for row in rows))
    distinct = [{row.entries[index].strip() for row in rows} for index in range(width)]
    # Spreadsheets leave empty columns at either side.
    filled = [index for index in range(width) if distinct[index] != {""} or (table.header_rows and table.names[index])]
    inner = [index for index in range(filled[0], filled[-1] + 1) if index != category]
    label = _name_column(table, rows, inner)
    remarks = [index for index in inner if _are_words(distinct[index])] if table.header_rows else []
    used = [index for index in inner if index != label and index not in remarks]
    taken = {label, category, *used}
    return label, used, [title for index, title in enumerate(table.names) if title and index not in taken]


def _are_words(entries: set[str]) -> bool:
    return not any(map(is_number, entries)) and not all(map(is_missing, entries))


def _is_header(row: Row) -> bool:
    """A row of words, or the 0, 1, 2 and so on that pandas writes above unnamed columns."""
    entries = [clean(entry) for entry in row.entries if entry.strip()]
    numbered = entries[1:] if not is_number(entries[0]) else entries
    counts = any(numbered == [str(start + index) for index in range(len(numbered))] for start in (0, 1))
    if not row.number or any(fold_name(entry) in NAME_COLUMNS for entry in entries) or (counts and len(numbered) > 2):
        return True
    return not any(map(is_number, entries)) and not all(map(is_missing, entries[1:] or entries))


def _name_column(table: Table, rows: list[Row], inner: list[int]) -> int | None:
    titles = [fold_name(name) for name in table.names]
    for title in NAME_COLUMNS:
        if title in titles:
            return titles.index(title)
    for index in (*inner[:1], *inner[-1:]):
        entries = [row.entries[index] for row in rows]
        words = [entry for entry in entries if not is_number(entry) and not is_missing(entry)]
        if not titles[index] or len(words) > len(entries) / 2:
            return index
    return None
