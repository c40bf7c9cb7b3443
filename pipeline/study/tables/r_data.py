"""R's data frames, matrices and lists, as sheets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thali.pipeline.study.tables.files import suffix
from thali.pipeline.study.tables.sheet import Sheet
from thali.pipeline.study.tables.values import as_text

_DEEPEST = 3


def read_r_data(path: Path, data: bytes) -> list[Sheet]:
    """Variables are converted one by one, since a workspace also holds functions and models, which may not convert."""
    from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType, parse_data

    sequences = {b"compact_intseq": _whole_sequence(DEFAULT_ALTREP_MAP[b"compact_intseq"])}
    root = parse_data(data, extension=suffix(path), altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **sequences}).object
    if root.info.type != RObjectType.LIST:
        return list(_sheets(path, "", root, 0))
    sheets: list[Sheet] = []
    while root.info.type == RObjectType.LIST:
        sheets += _sheets(path, str(_converted(root.tag)), root.value[0], 0)
        root = root.value[1]
    return sheets


def _whole_sequence(expand: Any) -> Any:
    """R stores 4:1 as a length, a start and a step, and the library cuts such a falling sequence short."""

    def whole(state: Any) -> tuple[Any, np.ndarray]:
        length, start, step = state.value
        return expand(state)[0], (start + step * np.arange(length)).astype(np.int32)

    return whole


def _sheets(path: Path, name: str, variable: Any, depth: int) -> Iterator[Sheet]:
    kind = variable.info.type.name
    if kind not in ("VEC", "STR", "REAL", "INT", "LGL") or depth > _DEEPEST:
        return
    attributes = _plain_attributes(variable)
    if "data.frame" in attributes.get("class", ()):
        frame = _converted(variable)
        yield replace(Sheet.of_frame(path, name, frame), depth=depth, labels=frame.attrs.get("labels", {}))
    elif kind != "VEC" and len(attributes.get("dim", ())) == 2:
        yield replace(_matrix(path, name, variable, attributes), depth=depth + 1)
    elif kind == "VEC" and (depth == 0 or "class" not in attributes):
        yield from _list(path, name, variable.value, attributes.get("names"), depth + bool(name))


def _plain_attributes(variable: Any) -> dict[str, Any]:
    """Those that say what it is. Others may hold anything."""
    found, link = {}, variable.attributes
    while link is not None and link.info.type.name == "LIST":
        if (name := _converted(link.tag)) in ("class", "names", "dim", "dimnames"):
            found[name] = _converted(link.value[0])
        link = link.value[1]
    return found


def _list(path: Path, name: str, members: list[Any], names: Any, depth: int) -> Iterator[Sheet]:
    """A list of vectors of one length is a table. Any other may hold tables."""
    import pandas as pd

    titles = [str(number + 1) for number in range(len(members))] if names is None else list(map(str, names))
    plain = all(one.info.type.name in ("STR", "REAL", "INT", "LGL") for one in members)
    if plain and names is not None and len({len(one.value) for one in members}) == 1 and len(members[0].value) > 1:
        columns = [_converted(member) for member in members]
        if all(np.ndim(column) == 1 for column in columns):
            frame = pd.DataFrame(dict(zip(titles, columns, strict=True)))
            yield replace(Sheet.of_frame(path, name, frame), depth=depth + 1)
            return
    for title, member in zip(titles, members, strict=True):
        yield from _sheets(path, f"{name}.{title}" if name else title, member, depth)


def _matrix(path: Path, name: str, variable: Any, attributes: dict[str, Any]) -> Sheet:
    height, width = map(int, attributes["dim"])
    entries = list(map(as_text, _converted(replace(variable, attributes=None))))
    rows = [entries[row::height] for row in range(height)]
    margins = attributes.get("dimnames") or (None, None)
    names, titles = margins.values() if isinstance(margins, dict) else margins
    if names is not None:
        rows = [[label, *row] for label, row in zip(names, rows, strict=True)]
    if names is None and titles is None:
        return Sheet.of_rows(path, name, rows)
    header = [*([] if names is None else [""]), *(range(1, width + 1) if titles is None else titles)]
    return Sheet.of_rows(path, name, [header, *rows], first=0)


def _converted(variable: Any) -> Any:
    from rdata.conversion import DEFAULT_CLASS_MAP, convert

    own: dict[Any, Any] = {"data.frame": _frame, "factor": _factor, "ordered": _factor, "haven_labelled": _Labelled.of}
    return convert(variable, default_encoding="utf-8", constructor_dict={**DEFAULT_CLASS_MAP, **own})


class _Labelled(NamedTuple):
    """A column that came into R from SPSS or Stata."""

    values: np.ndarray
    labels: dict[str, str]

    @classmethod
    def of(cls, values: Any, attributes: Mapping[str, Any]) -> "_Labelled":
        named, values = attributes.get("labels"), np.ma.filled(np.ma.array(values, dtype=object), None)
        low, high = attributes.get("na_range", (np.inf, -np.inf))
        absent = [
            v in attributes.get("na_values", ()) or (isinstance(v, int | float) and low <= v <= high) for v in values
        ]
        pairs = zip(named.values, named[named.dims[0]].values, strict=True) if hasattr(named, "dims") else ()  # type: ignore[index,union-attr]
        return cls(
            np.array(["" if gone else as_text(value) for value, gone in zip(values, absent, strict=True)]),
            {as_text(value): str(label) for value, label in pairs},
        )


def _factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """NA may be one of its levels."""
    import pandas as pd

    levels = list(attributes["levels"])
    values = [levels[code - 1] if code > 0 else None for code in np.ma.filled(codes, 0)]
    return pd.Categorical(values, [level for level in levels if level is not None])


def _frame(columns: Any, attributes: Mapping[str, Any]) -> Any:
    """A column may be a matrix, as those of scale() and aggregate() are, or a data frame."""
    import pandas as pd
    from rdata.conversion import dataframe_constructor

    flat, labels = {}, {}
    for name, column in dict(columns).items():
        if isinstance(column, _Labelled):
            flat[name], labels[str(name)] = column
        elif getattr(column, "ndim", 1) == 2:
            parts = column.to_pandas() if hasattr(column, "dims") else pd.DataFrame(column)
            flat |= {f"{name}.{title}" if parts.shape[1] > 1 else name: own.to_numpy() for title, own in parts.items()}
        else:
            flat[name] = column
    rows = len(dataframe_constructor({}, attributes))
    # What is no column of entries, such as a POSIXlt's list of parts, is passed over.
    whole = {name: own for name, own in flat.items() if not isinstance(own, Mapping) and len(own) == rows}
    frame = dataframe_constructor(whole, attributes)
    frame.attrs["labels"] = labels
    return frame
