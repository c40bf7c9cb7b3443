"""A study, or a part of one, as Python gives it: dicts and lists for YAML, and DataFrames and arrays for files."""

import os
from collections.abc import Iterable, Mapping, Set
from numbers import Number
from typing import Any

import numpy as np

from thali.pipeline.errors import InputError
from thali.pipeline.study.fields import Field
from thali.pipeline.study.held import Held
from thali.pipeline.study.tables.frames import entries_of, entry_of, title_of

PLACE = "study"
_STIMULI = ("train", "test", "patterns", "pieces", "shapes", "library")
# A source's keys that take lists. A dict with one of these is no dict of columns.
_LISTS = {
    *("path", "rows", "pieces", "header", "missing", "distinct", "join", "arguments", "labels"),
    *("order", "options", "covariates", "within"),
    *("look_up", "name_arrays"),
}
_FILES = (*_STIMULI, "human", "data", "path")
# The keys inside these are a user's own names, and a column may be called `data`.
_NAMED = (
    *("conditions", "truth", "columns", "keep", "drop", "missing", "recode", "derive", "stack", "split", "by"),
    *("rows", "labels", "groups", "relations", "entities", "effects", "with", "map", "control"),
    *("categories", "rename"),
    *("chunks", "displays", "choices"),
)


def is_table(value: object) -> bool:
    """A DataFrame or a Series: of pandas, or of a library that can convert it, such as Polars or Arrow."""
    return not isinstance(value, type) and (hasattr(value, "iloc") or hasattr(value, "to_pandas"))


def as_pandas(table: Any) -> Any:
    return table if hasattr(table, "iloc") else table.to_pandas()


def described(value: object) -> str:
    """For a message, without any of its content."""
    if isinstance(value, type):
        return f"the class {value.__name__}"
    if callable(value) and hasattr(value, "__name__"):
        return f"the function {value.__name__}"
    name = "array" if isinstance(value, np.ndarray) else type(value).__name__
    return f"{'an' if name[0].lower() in 'aeiou' else 'a'} {name}"


def study_field(study: Mapping[Any, Any]) -> Field:
    """What `parse_yaml` gives for the study's file."""
    return _Converter(study).field(study, ())


def hold_table(value: Any, key: str) -> Held:
    """What stands for the one file of `human`, `data` or a `path`."""
    import pandas as pd

    if is_table(value):
        value = as_pandas(value)
        if value.ndim == 1 and not all(value.index.names):
            raise InputError(f"`{key}` is a Series, which is one column. Give the whole DataFrame.")
    elif isinstance(value, list | tuple):
        if value and all(isinstance(row, Mapping) for row in value):
            value = pd.DataFrame(list(value), dtype=object)
        elif any(map(is_table, value)):
            raise InputError(f"`{key}` takes one table, not a list of them. Join them with pandas.concat.")
        elif not _is_nested(value):
            raise InputError(f"`{key}` takes one table, not a list. For several files, give a pattern: data/*.csv")
    elif not _is_array(value):
        raise InputError(f"`{key}` takes a DataFrame, an array or a file's name, not {described(value)}")
    return _hold(value, key)


def _hold(value: Any, key: str) -> Held:
    import pandas as pd

    if is_table(value):
        table = as_pandas(value)
        frame = table.to_frame("value" if table.name is None else table.name) if table.ndim == 1 else table
        return Held(f"the {type(table).__name__} `{key}`", frame)
    array = _as_array(value, key)
    noun = "list" if isinstance(value, list | tuple) else "array"
    return Held(f"the {noun} `{key}`", pd.DataFrame(array.ravel()) if array.dtype.names else array)


def _as_array(value: Any, key: str) -> np.ndarray:
    if np.ma.isMaskedArray(value):
        return np.ma.filled(value.astype(value.dtype if value.dtype.kind == "f" else object), np.nan)
    if not isinstance(value, list | tuple):
        return np.atleast_1d(value.toarray() if hasattr(value, "toarray") else np.asarray(value))
    try:
        shapes = [np.shape(row) for row in value]
    except ValueError:
        raise InputError(f"the list `{key}` has rows of different lengths inside its elements") from None
    for place, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise InputError(f"the list `{key}`: element {place} has the shape {shape}, and element 0 has {shapes[0]}")
    # Beside text or None, NumPy would make text of numbers.
    return array if (array := np.array(value)).dtype.kind in "biuf" else np.array(value, object)


def _is_array(value: object) -> bool:
    is_scalar = isinstance(value, type | np.generic) or getattr(value, "ndim", 1) == 0
    return not is_scalar and (hasattr(value, "__array__") or hasattr(value, "toarray"))


def _is_nested(value: object) -> bool:
    """Rows in a list. A list of files never has a list inside it."""
    if not (isinstance(value, list | tuple) and value):
        return False
    return all(isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim == 1) for row in value)


def _is_data(value: object) -> bool:
    return is_table(value) or _is_array(value) or _is_nested(value)


def _is_column(value: object) -> bool:
    return isinstance(value, list) or getattr(value, "ndim", 0) == 1


class _Converter:
    def __init__(self, study: Mapping[Any, Any]) -> None:
        self._kind = kind if isinstance(kind := study.get("kind"), str) else "images"
        self._has_shape = isinstance(settings := study.get("images"), Mapping) and "shape" in settings

    def field(self, value: Any, keys: tuple[str, ...], role: str = "", position: str = "") -> Field:
        """`role` is the study's key that holds the value, and is empty under a name of the user's."""
        key = ".".join(keys)
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if value is None or isinstance(value, str):
            return Field(None if value is None else str(value), key, PLACE, quoted=True)
        if isinstance(value, Mapping):
            return self._mapping(value, keys, role)
        if role in _FILES and (held := self._file(value, key + position, role)):
            return Field(held, key, PLACE, quoted=True)
        if role in ("arguments", "numbering") and is_table(value) and as_pandas(value).ndim > 1:
            return Field(_hold(value, key), key, PLACE, quoted=True)
        if is_table(value):
            return self._column(as_pandas(value), keys, role)
        if isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0 and not isinstance(value, bytes | type):
            if isinstance(value, Set) and role in (*_FILES, "columns", "order"):
                raise Field(None, key, PLACE).error("a set has no order, so give a list")
            own = sorted(value, key=str) if isinstance(value, set | frozenset) else value
            inner = role if role in _STIMULI or role == "join" else ""
            return Field([self.field(one, keys, inner, f"[{at}]") for at, one in enumerate(own)], key, PLACE)
        if isinstance(value, Number | np.generic | np.ndarray) or not entry_of(value):
            return Field(entry_of(value[()] if isinstance(value, np.ndarray) else value) or None, key, PLACE)
        raise Field(None, key, PLACE).error(f"a study holds only data, and this is {described(value)}")

    def _mapping(self, value: Mapping[Any, Any], keys: tuple[str, ...], role: str) -> Field:
        key, named = ".".join(keys), {title_of(name) if name != " " else name: inner for name, inner in value.items()}
        if len(named) < len(value):
            raise Field(None, key, PLACE).error("two of its keys are the same as text")
        if role in _STIMULI and self._kind == "images" and named and "path" not in named:
            images: list[dict[str, Any]] = [
                {"path": np.asarray(one)[None], "name": name}
                for name, one in named.items()
                if getattr(one, "ndim", 0) == 2
            ]
            if len(images) == len(named) and not any(map(is_table, named.values())):
                return Field([self.field(one, (*keys, one["name"])) for one in images], key, PLACE)
        if role in _STIMULI and is_table(named.get("rows")) and "path" not in named:
            named["path"] = named.pop("rows")
        if not keys and "train" in named:
            raise Field(None, "train", PLACE).error("it belongs to a condition: {'conditions': {NAME: {'train': ...}}}")
        for name in (name for name, inner in named.items() if role == "conditions" and _is_data(inner)):
            raise Field(None, f"{key}.{name}", PLACE).error("a condition is a dict, such as {'train': ...}")
        if role in _FILES and len(named) > 1 and all(map(_is_column, named.values())) and not named.keys() & _LISTS:
            raise Field(None, key, PLACE).error("this seems to be a dict of columns. Give pandas.DataFrame of it.")
        if role == "truth":
            named = {name: _grouping(inner) for name, inner in named.items()}
        roles = {name: "" if role in _NAMED else name for name in named}
        return Field({name: self.field(inner, (*keys, name), roles[name]) for name, inner in named.items()}, key, PLACE)

    def _file(self, value: Any, key: str, role: str) -> Held | None:
        if role not in _STIMULI:
            return hold_table(value, key)
        if self._kind == "function" and role == "test" and _is_array(value) and np.ndim(value) == 1:
            return None  # the x's to predict at
        if _is_data(value):
            return _hold(value, key)
        are_flat = isinstance(value, list | tuple) and all(
            isinstance(one, np.ndarray) and one.ndim == 2 for one in value
        )
        if are_flat and value and self._kind == "images" and not self._has_shape:
            raise Field(None, key, PLACE).error(
                "each of these 2-D arrays could be one image, or an object in each row. Give numpy.stack of them for "
                "images, or numpy.concatenate of them for rows."
            )
        return None

    def _column(self, table: Any, keys: tuple[str, ...], role: str) -> Field:
        """Where a list or a mapping is expected."""
        if table.ndim > 1:
            advice = ' Write {"path": TABLE, "by": COLUMN}.' if role == "join" else ""
            raise Field(None, ".".join(keys), PLACE).error(f"this takes no DataFrame.{advice}")
        entries = [entry or None for entry in entries_of(table)]
        if table.index.dtype.kind not in "iu" and role != "test":
            return self.field(dict(zip(entries_of(table.index), entries, strict=True)), keys, role)
        return self.field(entries, keys)


def _grouping(value: Any) -> Any:
    """A Series gives each member's group: by name if its index has names, and otherwise in the members' order."""
    import pandas as pd

    if not is_table(value):
        return value
    table = as_pandas(value)
    if table.ndim > 1:
        if table.shape[1] > 1:
            return {"path": table}  # whose `column` is then asked for
        table = table.iloc[:, 0]
    groups = entries_of(table)
    if table.index.dtype.kind in "iu" and not table.index.name:
        return groups
    frame = pd.DataFrame({"name": entries_of(table.index), "group": groups})
    return {"path": frame, "names": "name", "column": "group"}
