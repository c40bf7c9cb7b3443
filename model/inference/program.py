"""The loops around a learner's methods, compiled together with them and cached on disk.

Each class gets its own copy of each loop, named by a hash of the methods' bytecode and of all that they use. Numba
keeps machine code under a function's name, so an edit is never served the old code, even where there is no source file.
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from thali.core.validate import SettingError
from thali.model.inference.reach import Reach, outer_values, plain
from thali.model.inference.state_type import StateLayout, lend, slot_operations
from thali.model.inference.strict_compiler import StrictCompiler
from thali.model.jit.decorators import entry
from thali.model.trials import NO_FEEDBACK, TrialDesign

# Each copy of a loop has its own of these, from `slot_operations`.
take: Any
take_for_trials: Any
share: Any
put: Any
free: Any
slot_words: Any


def begin(count: int, columns: tuple, given: np.ndarray, design: TrialDesign, rng: Any) -> np.ndarray:
    slots = np.zeros((count, slot_words()), np.int64)  # noqa: F821
    for run in range(count):
        learner = take(slots, run)  # noqa: F821
        learner._load(columns, given, run, rng)
        learner.start(design)
        put(learner, slots, run)  # noqa: F821
    return slots


def advance(
    slots: np.ndarray, cues: np.ndarray, outcomes: np.ndarray, chances: np.ndarray, ends: np.ndarray, inner: np.ndarray
) -> None:
    lent_cues, lent_chances, lent_ends, lent_inner = lend(cues), lend(chances), lend(ends), lend(inner)
    for run in range(len(slots)):
        learner = take_for_trials(slots, run)  # noqa: F821
        for trial in range(len(outcomes)):
            _write_forecast(learner.forecast(lent_cues[trial]), lent_chances[run, trial])
            if outcomes[trial] != NO_FEEDBACK:
                learner.update(lent_cues[trial], outcomes[trial])
            if lent_inner.size:
                learner._record(lent_ends, lent_inner[run, trial])
        put(learner, slots, run)  # noqa: F821


def duplicate(slots: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
    twins = np.zeros((len(ancestors), slots.shape[1]), np.int64)
    for run in range(len(ancestors)):
        learner = share(slots, ancestors[run])  # noqa: F821
        learner._separate()
        put(learner, twins, run)  # noqa: F821
    return twins


def measure(slots: np.ndarray, sizes: np.ndarray) -> None:
    for run in range(len(slots)):
        learner = take(slots, run)  # noqa: F821
        learner._measure(sizes)
        put(learner, slots, run)  # noqa: F821


def release(slots: np.ndarray) -> None:
    for run in range(len(slots)):
        free(take(slots, run))  # noqa: F821


def _write_forecast(forecast: Any, chances: np.ndarray) -> None:
    raise NotImplementedError


@overload(_write_forecast, jit_options={"forceinline": True}, strict=False)
def _forecast_writer(forecast: Any, chances: Any) -> Callable[..., None]:
    def number(forecast: Any, chances: Any) -> None:
        if len(chances) != 2:
            raise SettingError("model: a forecast is one number, and the outcome has more than two levels")
        chances[0], chances[1] = 1.0 - forecast, forecast

    def vector(forecast: Any, chances: Any) -> None:
        if len(forecast) != len(chances):
            raise SettingError("model: a forecast does not have one probability for each level of the outcome")
        for level in range(len(chances)):
            chances[level] = forecast[level]

    return number if isinstance(getattr(forecast, "type", forecast), types.Number | types.Boolean) else vector


def _write_inner(value: Any, inner: np.ndarray, first: int, stop: int) -> None:
    raise NotImplementedError


@overload(_write_inner, jit_options={"forceinline": True}, strict=False)
def _inner_writer(value: Any, inner: Any, first: Any, stop: Any) -> Callable[..., None]:
    def number(value: Any, inner: Any, first: Any, stop: Any) -> None:
        if value is not None:
            inner[first] = value

    def array(value: Any, inner: Any, first: Any, stop: Any) -> None:
        if value is not None and value.size:
            if value.size != stop - first:
                raise SettingError("model: an inner value must keep its size")
            for element in value.flat:
                inner[first] = element
                first += 1

    return array if isinstance(getattr(value, "type", value), types.Array) else number


@overload(np.clip, strict=False)
def _clip_number(a: Any, a_min: Any, a_max: Any) -> Callable[..., Any] | None:
    """Numba clips only arrays, and a forecast is often clipped."""
    if all(isinstance(kind, types.Number) for kind in (a, a_min, a_max)):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None


def _renamed(function: FunctionType, scope: dict[str, Any], tag: str, cells: tuple[CellType, ...] = ()) -> FunctionType:
    """A copy that belongs to this module, which any process that loads its machine code can import."""
    twin = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    scope["__name__"] = twin.__module__ = __name__
    twin.__qualname__ = f"{function.__name__}_{tag}"
    return twin


class Program:
    """`glue` is the source of _load, _record, _measure and _separate, the methods that name each attribute."""

    def __init__(self, reach: Reach, fields: Mapping[str, Any], glue: str) -> None:
        lent = sorted(set(fields) - reach.assigned_on_trials)
        tag = hashlib.sha256(repr((reach.digest, fields, lent, glue)).encode()).hexdigest()[:24]
        self.layout, self._reach = StateLayout(tag, fields, lent), reach
        self._compiled: dict[FunctionType, Any] = {}
        written: dict[str, Any] = {}
        exec(glue, {"np": np, "_write_inner": _write_inner}, written)
        for name, function in written.items():
            self.layout.methods[name] = self._jit(_renamed(function, function.__globals__, tag))
        kinds = {staticmethod: self.layout.functions, property: self.layout.properties}
        for name, member in reach.members.items():
            if isinstance(plain(member), FunctionType) and plain(member) in reach.functions:
                kinds.get(type(member), self.layout.methods)[name] = self._translated(plain(member))
        scope = globals() | slot_operations(self.layout)
        self.loop = cache(lambda loop: entry(_renamed(loop, scope, tag)))

    def _jit(self, function: FunctionType) -> Any:
        options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
        return numba.njit(boundscheck=True, error_model="numpy", pipeline_class=StrictCompiler, **options)(function)

    def _translated(self, function: FunctionType) -> Any:
        """The function compiled, in a scope in which the author's other functions are compiled too."""
        if function not in self._compiled:
            scope: dict[str, Any] = {"__builtins__": __builtins__}
            cells = {name: CellType() for name in function.__code__.co_freevars}
            tag = f"{self.layout.name}_{len(self._compiled)}"
            self._compiled[function] = self._jit(_renamed(function, scope, tag, tuple(cells.values())))
            for name, value in outer_values(function).items():
                scope[name] = self._stand_in(value, function, ())
                if name in cells:
                    cells[name].cell_contents = scope[name]
        return self._compiled[function]

    def _stand_in(self, value: Any, user: FunctionType, within: tuple[Any, ...]) -> Any:
        inside = plain(value)
        if not self._reach.is_own(inside) or inside in within:
            return value
        if isinstance(inside, FunctionType):
            return self._translated(inside)
        if isinstance(value, type) and issubclass(value, tuple | BaseException):
            return value
        holder = ModuleType(value.__name__)  # Numba reads a module's attributes, though not a class's
        for name, part in self._reach.parts(value, user).items():
            setattr(holder, name, self._stand_in(part, user, (*within, value)))
        return holder
