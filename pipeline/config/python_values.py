"""Python's and NumPy's many forms of a setting, as YAML would give it. Data and code are held beside their names."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from thali.analysis.fitting.likelihoods import Likelihood
from thali.model import Model
from thali.pipeline.config.sweeps import Sweep, axis_of
from thali.pipeline.config.targets import is_code, name_of, target_for
from thali.pipeline.config.tuples import as_bounds, is_pair, takes_bounds
from thali.pipeline.errors import InputError
from thali.pipeline.study.from_python import described, hold_table, is_table, study_field
from thali.pipeline.study.held import Held
from thali.pipeline.study.tables.frames import title_of

START = "sampler.init"
_TABLES = ("human", "data")
_ARE_FILES = tuple(f"{table}.{key}" for table in _TABLES for key in ("path", "join.path"))


class PythonSettings:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.values: dict[str, Any] = {}  # by dotted key
        self.tuples: dict[str, Any] = {}  # those among them that may be meant as bounds, as they were written
        grid = settings.get("grid")
        if grid is not None and not isinstance(grid, Mapping):
            raise InputError(f"grid maps keys to values, as in {{'model.alpha': [1, 2]}}, and is not {described(grid)}")
        for key, value in _leaves({key: value for key, value in settings.items() if key != "grid"}):
            self._set(key, value)
        self.values |= {key: _axis(key, values) for key, values in _leaves(grid or {})}

    def _set(self, key: str, value: Any) -> None:
        if key in _TABLES and value is not None:
            key = f"{key}.path"
        if key == "control" and is_code(value):
            key = "control.model"
        if _names_a_model(key) and is_code(value):
            key = f"{key}._target_"
        if isinstance(value, tuple | list) and takes_bounds(key) and not _may_be_a_value(value):
            value = as_bounds(key, value)
        elif is_pair(value) or (isinstance(value, list) and any(map(is_pair, value))):
            self.tuples[key] = value
        self.values[key] = _plain(key, value)


def _may_be_a_value(value: tuple | list) -> bool:
    """Only bounds have a scale, or an open end, beside numbers."""
    if isinstance(value, list):
        return all(_may_be_a_value(one) for one in value if isinstance(one, tuple))
    has_numbers = [isinstance(one, Real) for one in value]
    return not any(has_numbers) or all(has_numbers)


def _leaves(nested: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in nested.items():
        key = f"{prefix}{name if isinstance(name, str) else title_of(name)}"
        if isinstance(value, Mapping) and key != "study" and not _names_a_start(key):
            yield from _leaves(value, f"{key}.")
        else:
            yield key, value


def _names_a_model(key: str) -> bool:
    return key in ("model", "control.model") or (key.startswith("fit.models.") and key.split(".")[3:] == ["model"])


def _names_a_start(key: str) -> bool:
    return key == START or key.endswith(f".{START}")


def _axis(key: str, values: Any) -> Sweep:
    if isinstance(values, str | Sweep) or values is None:
        return axis_of(key, values)
    if is_code(values) or isinstance(values, Mapping) or not isinstance(values, Iterable):
        values = [values]
    if key == "model":  # a class stands among the names of built-in models, by its own name
        plain = [Held(name_of(one), target_for(one)) if is_code(one) else _plain(key, one) for one in values]
    elif key == "model._target_" or _names_a_start(key):
        plain = [_plain(key, one) for one in values]
    else:
        plain = _plain(key, values)
    first: dict[str, Any] = {}
    for one, given in zip(plain, values, strict=False):
        if is_code(given) and first.setdefault(one, given) is not given:
            raise InputError(f"grid: two models are called {name_of(given)}. Give each its own __name__.")
    return axis_of(key, plain)


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | Sweep):
        return value
    if key == "study":
        if not isinstance(value, Mapping):
            advice = " Give people's trials as data=, with cues= and outcome=." if is_table(value) else ""
            raise InputError(f"study is a name, a .yaml file or a dict, not {described(value)}.{advice}")
        return Held("a dict", study_field(value))
    if key in _ARE_FILES:
        return hold_table(value, key.removesuffix(".path"))
    if _names_a_start(key):
        return _start(key, value)
    if isinstance(value, Model | Likelihood):
        name, settings = type(value).__name__, "fit.parameters.response" if isinstance(value, Likelihood) else "model"
        raise InputError(
            f"{key} is an instance of {name}. Give the class itself, with no brackets, and its settings as "
            f"{{'{settings}.NAME': VALUE}}."
        )
    if is_code(value):
        return _code(key, value)
    if _names_a_model(key) and not isinstance(value, list | tuple):
        raise InputError(f"{key} is a built-in model's name, a class or a function, not {described(value)}")
    if is_table(value) and (getattr(value, "ndim", 2) > 1 or key.startswith(("human.columns.", "data.columns."))):
        is_join = key.endswith(".join")
        advice = (
            "Write {'path': TABLE, 'by': COLUMN}." if is_join else "A table goes in data=, in human= or in a study."
        )
        raise InputError(f"{key} cannot be {described(value)}. {advice}")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(f"{key}.{name}", inner) for name, inner in value.items()}
    if isinstance(value, Iterable):
        return [_plain(key, inner) for inner in value]
    if isinstance(value, int | float):
        return value
    raise InputError(f"{key} must be a number, text, a path or a list, not {described(value)}")


def _code(key: str, code: Any) -> str:
    if key.endswith(("model._target_", "fit.likelihood")):
        is_other = isinstance(code, type) and (code is Model or not issubclass(code, Model | Likelihood))
        if is_other and key.endswith("model._target_"):
            raise InputError(
                f"{key.removesuffix('._target_')}={name_of(code)}: this class is no model. Write one that extends "
                "thali.model.Learner or thali.model.Model."
            )
        return target_for(code)
    if isinstance(code, type) and not isinstance(target := target_for(code), Held):
        return target
    raise InputError(f"{key} cannot be {described(code)}: only a model or fit.likelihood may be code from this process")


def _start(key: str, given: Any) -> Held:
    """As the arrays of an .npz file. Its text tells it from any other start."""
    try:
        arrays = {str(name): np.array(given[name]) for name in sorted(given)} if isinstance(given, Mapping) else {}
    except ValueError:
        arrays = {}
    if not arrays or any(array.dtype.kind not in "biuf" for array in arrays.values()):
        raise InputError(
            f"{key} is a named start, an .npz file, or a dict of arrays of numbers such as {{'Z': owners, 'Y': "
            f"images}}, not {'this dict' if isinstance(given, Mapping) else described(given)}"
        )
    content = repr([(name, array.dtype.str, array.shape, array.tobytes()) for name, array in arrays.items()])
    return Held(f"the arrays {', '.join(arrays)} ({hashlib.sha256(content.encode()).hexdigest()[:12]})", arrays)
