"""MATLAB's variables: tables, structs, cell arrays and matrices, in any version of the file format."""

import io
import math
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.tables.files import Unfinished, require_size
from thali.pipeline.study.tables.sheet import Sheet
from thali.pipeline.study.tables.values import fold_name

_DEEPEST = 4
Struct = Mapping[str, Any]


def matlab_variables(path: Path, data: bytes) -> dict[str, Any]:
    """mat-io reads format 7.3, and objects such as tables and strings.

    But it cuts short the accented text that SciPy and Octave write, so SciPy reads the files that have neither.
    """
    is_hdf = data[124:128] in (b"\x00\x02IM", b"\x02\x00MI")
    has_objects = data.startswith(b"MATLAB") and data[116:124].strip(b"\x00 ") != b""
    if is_hdf or has_objects:
        content = _with_objects(path, data)
    else:
        from scipy.io import loadmat, whosmat

        require_size(path, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
        content = loadmat(io.BytesIO(data))
    return {name: value for name, value in content.items() if not name.startswith("__")}


def _with_objects(path: Path, data: bytes) -> dict[str, Any]:
    try:
        import matio
    except ImportError:
        raise InputError(
            f"{path}: MATLAB's format 7.3, tables and strings need the library mat-io, which comes ready-made only for "
            "some systems. Build it with `pip install mat-io`, or save structs of numbers and text with '-v7'."
        ) from None
    # The library opens files by name, and this one may have been unpacked.
    with tempfile.TemporaryDirectory(prefix="thali-", ignore_cleanup_errors=True) as folder:
        (copy := Path(folder, "data.mat")).write_bytes(data)
        require_size(path, sum(math.prod(shape) for shape, _ in matio.whosmat(copy).values()))
        return matio.load_from_mat(copy)


def read_matlab(path: Path, data: bytes, expected: Collection[str]) -> list[Sheet]:
    """Each table in the file, and the file's own vectors side by side."""
    variables = {name: _simplified(value) for name, value in matlab_variables(path, data).items()}
    sheets = [sheet for name, value in variables.items() for sheet in _sheets(path, name, value, expected, 0)]
    sheets += _of_struct(path, "workspace", variables, 0)
    if not sheets:
        raise Unfinished(f"{path}: the file holds no table, struct, cell array or matrix")
    return sheets


def _simplified(value: Any) -> Any:
    """Without dimensions of length 1. A struct becomes a dict, and an array of structs a list."""
    if isinstance(value, pd.Categorical):
        return value if len(value) != 1 else value[0]
    if not isinstance(value, np.ndarray):
        return value
    if not value.size:
        return None
    if value.dtype.names:
        records = [{name: _simplified(one[name]) for name in value.dtype.names} for one in np.ravel(value, "F")]
        return records[0] if len(records) == 1 else records
    value = np.asarray(value).squeeze()
    if value.dtype == object:
        cells = np.empty(value.shape, object)
        for index, cell in np.ndenumerate(value):
            cells[index] = _simplified(cell)
        value = cells
    if value.ndim == 1 and all(isinstance(cell, dict) for cell in value):
        return list(value)
    return value if value.ndim else value.item()


def _sheets(path: Path, name: str, value: Any, expected: Collection[str], depth: int) -> Iterator[Sheet]:
    if is_table(value):
        yield replace(Sheet.of_frame(path, name, value), depth=depth)
    elif isinstance(value, np.ndarray) and value.ndim == 2:
        yield replace(Sheet.of_rows(path, name, list(value)), depth=depth)
    elif isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == object and depth < _DEEPEST:
        for number, cell in enumerate(value, 1):
            yield from _sheets(path, f"{name}.{number}", cell, expected, depth + 1) if is_table(cell) else ()
    elif isinstance(value, list):
        yield replace(_of_records(path, name, value, expected), depth=depth)
    elif isinstance(value, dict):
        yield from _of_struct(path, name, value, depth)
        shared = {title: inner for title, inner in value.items() if _is_single(inner) and fold_name(title) in expected}
        for title, inner in value.items() if depth < _DEEPEST else ():
            yield from _sheets(path, f"{name}.{title}", _beside(inner, shared), expected, depth + 1)


def _beside(inner: Any, shared: Struct) -> Any:
    """A struct's trials, with the single values that stand beside them, such as whose they are."""
    if is_table(inner):
        return inner.assign(**{title: value for title, value in shared.items() if title not in inner})
    if isinstance(inner, list):
        return [{**shared, **record} for record in inner]
    return {**shared, **inner} if isinstance(inner, dict) else inner


def _of_struct(path: Path, name: str, fields: Struct, depth: int) -> Iterator[Sheet]:
    """The vectors of the commonest length, with each single value repeated beside them."""
    vectors = {title: value for title, value in fields.items() if _is_vector(value)}
    if lengths := [len(vector) for vector in vectors.values()]:
        length = max(lengths, key=lengths.count)
        columns = {title: vector for title, vector in vectors.items() if len(vector) == length}
        columns |= {title: [value] * length for title, value in fields.items() if isinstance(value, str | int | float)}
        # response(t) = 'f' makes one piece of text, with a letter for each trial.
        texts = {title: value for title, value in fields.items() if isinstance(value, str) and len(value) == length}
        columns |= {title: list(text) for title, text in texts.items() if length >= 4 * len(set(text))}
        if len(columns) > 1:
            columns = {
                t: v if isinstance(v, pd.Categorical) else pd.Series(list(v), dtype=object) for t, v in columns.items()
            }
            yield replace(Sheet.of_frame(path, name, pd.DataFrame(columns)), depth=depth)


def _of_records(path: Path, name: str, records: Sequence[Struct], expected: Collection[str]) -> Sheet:
    """A row for each struct. One that holds a person's trials, in columns that are expected, has a row for each."""
    rows = [row for record in records for row in _rows(path, name, record, expected)]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    return Sheet.of_rows(path, name, [titles, *([row.get(title) for title in titles] for row in rows)], first=0)


def _rows(path: Path, name: str, record: Struct, expected: Collection[str]) -> list[Struct]:
    single = {title: value for title, value in record.items() if _is_single(value)}
    vectors = {title: value for title, value in record.items() if _is_vector(value)}
    if wanted := {title: len(vector) for title, vector in vectors.items() if fold_name(title) in expected}:
        if len(set(wanted.values())) > 1:
            raise InputError(f"{path}: in one struct of {name!r}, the vectors {listing(wanted)} differ in length")
        length = max(wanted.values())
        columns = {title: vector for title, vector in vectors.items() if len(vector) == length}
        return [single | {title: column[row] for title, column in columns.items()} for row in range(length)]
    lacking = set(expected).difference(map(fold_name, single))
    for value in record.values():
        inner = value.to_dict("records") if is_table(value) else [value] if isinstance(value, dict) else value
        if isinstance(inner, list) and inner and lacking.intersection(map(fold_name, inner[0])):
            return [single | dict(row) for one in inner for row in _rows(path, name, one, expected)]
    return [record]


def is_table(value: Any) -> bool:
    return isinstance(value, pd.DataFrame)


def _is_vector(value: Any) -> bool:
    return isinstance(value, pd.Categorical) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _is_single(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float | np.generic)
