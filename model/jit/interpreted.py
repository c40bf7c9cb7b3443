"""Kernels as Python functions, for a debugger or `print`: run with NUMBA_DISABLE_JIT=1 and executor=local.

Python's arithmetic is not Numba's. It raises an error for log 0, and NumPy keeps an 8-bit integer in 8 bits where Numba
widens it to 64. So a kernel runs its own unchanged code, but sees the stand-ins below for `math`, `np` and its arrays.
The draws are those of compiled code. Floats may differ in their last digits, since Python has its own log Γ.
"""

import math
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType, SimpleNamespace
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])


def _widened(value: Any) -> Any:
    """A Python integer mixes with all others as Numba's int64 does. A uint64 stays, to wrap round."""
    return value.item() if isinstance(value, np.integer | np.bool_) and value.dtype != np.uint64 else value


class _WideningArray(np.ndarray):
    """Integers are widened when they are read, and wrap round when they are written."""

    def __getitem__(self, index: Any) -> Any:
        return _widened(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        wraps_round = self.dtype.kind in "iu" and isinstance(value, int | np.integer)
        super().__setitem__(index, _cast(self.dtype, value) if wraps_round else value)


def _cast(dtype: Any, value: Any) -> Any:
    return np.uint64(int(value) % 2**64).astype(dtype)


class _FieldAccess:
    """A structured scalar, whose fields are attributes as they are in compiled code."""

    def __init__(self, scalar: np.void) -> None:
        vars(self)["scalar"] = scalar

    def __getattr__(self, name: str) -> Any:
        if name not in self.scalar.dtype.names:
            raise AttributeError(name)
        return _widened(self.scalar[name])

    def __setattr__(self, name: str, value: Any) -> None:
        self.scalar[name] = value

    __getitem__, __setitem__ = __getattr__, __setattr__


class _IntegerType:
    """Stands in for `np.int64` and its like, both as a cast and as a dtype."""

    def __init__(self, name: str) -> None:
        self.dtype = np.dtype(name)

    def __call__(self, value: Any) -> Any:
        return _widened(_cast(self.dtype, value))


def _mapped(convert: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return getattr(values, "_make", tuple)(map(convert, values))


def _inward(value: Any) -> Any:
    if isinstance(value, tuple):
        return _mapped(_inward, value)
    if isinstance(value, np.ndarray):
        return value.view(_WideningArray)
    if isinstance(value, np.void):
        return _FieldAccess(value)
    return np.float64(value) if isinstance(value, float) else _widened(value)


def _outward(value: Any) -> Any:
    if isinstance(value, tuple):
        return _mapped(_outward, value)
    if isinstance(value, np.ndarray):
        return value.view(np.ndarray)
    if isinstance(value, _FieldAccess):
        return value.scalar
    return value.item() if isinstance(value, np.generic) else value


def _total(function: Callable[..., float], ufunc: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with the infinity or NaN of `ufunc` wherever it would raise an error."""

    def call(*arguments: Any) -> Any:
        try:
            return np.float64(function(*arguments))
        except (ValueError, OverflowError):
            return np.float64(ufunc(*arguments))

    return call


def _making_widening_arrays(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda *arguments, **options: _inward(function(*arguments, **options))


@cache
def _stand_ins() -> dict[Any, SimpleNamespace]:
    ufuncs = {name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt")}
    ufuncs |= {"pow": np.power, "lgamma": lambda x: np.inf}
    totals = {name: _total(getattr(math, name), ufunc) for name, ufunc in ufuncs.items()}
    makers = {
        name: _making_widening_arrays(getattr(np, name))
        for name in ("empty", "zeros", "ones", "full", "arange", "array")
    }
    integers = {name: _IntegerType(name) for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")}
    return {math: SimpleNamespace(**vars(math) | totals), np: SimpleNamespace(**vars(np) | makers | integers)}


def _global_inward(value: Any) -> Any:
    return _stand_ins()[value] if value is math or value is np else _inward(value)


def interpret(function: F) -> F:
    """Like Numba, this reads the function's globals at its first call."""

    @cache
    def with_stand_ins() -> Callable[..., Any]:
        scope = {name: _global_inward(value) for name, value in function.__globals__.items()}
        return FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        return with_stand_ins()(*arguments, **named)

    return call  # type: ignore[return-value]


def interpret_entry(function: F) -> F:
    inner = interpret(function)

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        with np.errstate(all="ignore"):
            return _outward(inner(*_inward(arguments), **{name: _inward(value) for name, value in named.items()}))

    return call  # type: ignore[return-value]
