"""A DataFrame or an array in memory, as the sheet that a text file of the same data would give."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from thali.pipeline.errors import InputError
from thali.pipeline.study.held import content_at
from thali.pipeline.study.tables.sheet import Row, Sheet, require_rows
from thali.pipeline.study.tables.values import as_text, bit_of, clean, is_missing, is_word

if TYPE_CHECKING:
    import pandas as pd

_Columns = list[tuple[str, "pd.Series | pd.Index"]]


def held_sheet(path: Path) -> Sheet:
    content = content_at(path)
    if not len(content) or not content.size:
        raise InputError(f"{path} is empty: its shape is {content.shape}")
    require_rows(path, len(content))
    return _of_array(path, content) if isinstance(content, np.ndarray) else _of_frame(path, columns_of(content))


def columns_of(frame: "pd.DataFrame") -> _Columns:
    """With the levels of its index first. One with no name and whole numbers only counts the rows, and is left out."""
    own: _Columns = [(title_of(title), frame.iloc[:, place]) for place, title in enumerate(frame.columns)]
    levels = [(title_of(name), frame.index.get_level_values(place)) for place, name in enumerate(frame.index.names)]
    titles = {title for title, _ in own}
    return [(name, level) for name, level in levels if (name not in titles if name else not _counts(level))] + own


def title_of(title: object) -> str:
    return "_".join(filter(None, map(title_of, title))) if isinstance(title, tuple) else clean(entry_of(title))


def entry_of(value: Any) -> str:
    import pandas as pd

    if isinstance(value, np.ndarray | tuple):
        return as_text(value.tolist() if isinstance(value, np.ndarray) else list(value))
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else as_text(value)


def entries_of(column: "pd.Series | pd.Index") -> list[str]:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [*entries_of(column.dtype.categories), ""]
        return [levels[code] for code in column.array.codes]
    if column.dtype.kind == "f":
        # As a Python float, a float32's 0.1 would be 0.10000000149.
        width = getattr(column.dtype, "numpy_dtype", None) or getattr(column.dtype, "subtype", column.dtype)
        distinct, places = np.unique(column.to_numpy(width, na_value=np.nan), return_inverse=True)
        return np.array(list(map(as_text, distinct)), object)[places].tolist()
    absent = np.asarray(column.isna()).tolist()
    return [
        "" if gone else str(value) if type(value) in (str, int) else entry_of(value)
        for value, gone in zip(column.tolist(), absent, strict=True)
    ]


def named_by_index(sheet: Sheet, is_matrix: bool = False) -> Sheet:
    """Stimuli with no other names go by their index, so that sorting or filtering a frame renames none of them."""
    frame = content_at(sheet.path)
    if frame is None or isinstance(frame, np.ndarray) or len(columns := columns_of(frame)) > frame.shape[1]:
        return sheet
    if is_matrix:
        wanted = all(bit_of(entry) is not None or is_missing(entry) for entry in entries_of(columns[0][1]))
    else:
        is_reordered = frame.index.is_unique and not np.array_equal(frame.index, np.arange(len(frame)))
        wanted = is_reordered and not any(_are_names(entries_of(column)) for _, column in (columns[0], columns[-1]))
    is_plain = frame.index.names == [None]
    return _of_frame(sheet.path, [("", frame.index), *columns]) if wanted and is_plain else sheet


def _are_names(entries: Sequence[str]) -> bool:
    return len(set(entries)) == len(entries) and all(map(is_word, entries))


def _counts(level: "pd.Index") -> bool:
    return level.dtype.kind in "iu"


def _of_frame(path: Path, columns: _Columns) -> Sheet:
    import pandas as pd

    titles, entries = [title for title, _ in columns], [entries_of(column) for _, column in columns]

    def rows() -> Iterator[Row]:
        yield Row(0, titles)
        yield from (Row(number, list(row)) for number, row in enumerate(zip(*entries, strict=True), 1))

    levels = {
        title: list(map(clean, entries_of(column.dtype.categories)))
        for title, column in columns
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    return Sheet(path, "", rows, levels=levels)


def _of_array(path: Path, array: np.ndarray) -> Sheet:
    if array.ndim > 2:
        raise InputError(
            f"{path} has the shape {array.shape}, and a table has rows and columns. Images need `kind: images`."
        )
    table = array.reshape(len(array), -1)
    entries = [list(map(entry_of, row)) for row in table]
    untitled = not all(isinstance(value, str) for value in table[0])
    return Sheet(path, "", lambda: (Row(number, row) for number, row in enumerate(entries, 1)), untitled=untitled)
