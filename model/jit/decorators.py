"""The decorators that mark a function as compiled. What they do depends on the `mode` of this process."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numba.extending

from thali.model.jit.cache import cache_folder, note_source
from thali.model.jit.interpreted import interpret, interpret_entry
from thali.model.jit.mode import MODE, JitMode

F = TypeVar("F", bound=Callable[..., Any])


def _plain_callee(function: Callable[..., Any], allocates: bool, inline: bool) -> Any:
    return numba.njit(forceinline=inline, **_OPTIONS)(function)


if MODE is JitMode.TUNED:
    from thali.model.jit.tuned import OPTIONS as _OPTIONS
    from thali.model.jit.tuned import callee as _compiled_callee
else:
    _OPTIONS, _compiled_callee = {"error_model": "numpy"}, _plain_callee


def entry(function: F) -> F:
    """Called from Python, and cached on disk. Functions under the other decorators are for compiled callers only."""
    if MODE is JitMode.INTERPRETED:
        return interpret_entry(function)
    folder = cache_folder(function, MODE)
    return (folder and _cached_in(folder, function)) or numba.njit(nogil=True, **_OPTIONS)(function)  # type: ignore[return-value]


def _cached_in(folder: Path, function: Callable[..., Any]) -> Any:
    """None if Numba would keep the machine code elsewhere, where an edit to a callee would go unnoticed."""
    config: Any = numba.config
    usual, config.CACHE_DIR = getattr(config, "CACHE_DIR", ""), str(folder)
    try:
        dispatcher: Any = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        return dispatcher if Path(dispatcher.stats.cache_path).is_relative_to(folder) else None
    except (RuntimeError, AttributeError):  # it has nowhere to write, or does not say where it would
        return None
    finally:
        config.CACHE_DIR = usual


def _callee(function: F, allocates: bool = False, inline: bool = False) -> F:
    if MODE is JitMode.INTERPRETED:
        return interpret(function)
    note_source(function)
    return _compiled_callee(function, allocates, inline)


def allocating(function: F) -> F:
    """May make and return arrays."""
    return _callee(function, allocates=True)


def kernel(function: F) -> F:
    """Makes no arrays, and so is spared all reference counting."""
    return _callee(function)


def inlined(function: F) -> F:
    """A small kernel of an inner loop."""
    return _callee(function, inline=True)


def intrinsic_or(twin: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.extending.intrinsic`. Where kernels are not tuned, `twin`, which is ordinary code, takes its place."""
    return lambda definition: numba.extending.intrinsic(definition) if MODE is JitMode.TUNED else inlined(twin)
