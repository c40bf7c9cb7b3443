"""Numba decorators, and a compile cache that can be trusted.

Numba's own cache misses an edit to a callee in another file, so the folder is keyed on a hash of the sources
that a kernel's module imports. It is on the node's own disk, since concurrent writes over NFS corrupt it.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import compiler, types

F = TypeVar("F", bound=Callable[..., Any])

_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from thali\.model([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imported_by(path: Path) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
        place = _ROOT.joinpath(*module.split("."))
        found += [place.with_suffix(".py"), *(place / f"{name}.py" for name in re.findall(r"\w+", names))]
    return [source for source in found if source.is_file()]


def sources_of(path: Path) -> list[Path]:
    """A module, and the model's modules that it imports, directly or not."""
    found = [path]
    for source in found:
        found += [other for other in dict.fromkeys(_imported_by(source)) if other not in found]
    return found


@cache
def cache_folder(module: Path) -> Path | None:
    """None if there is no folder that only this user can write: the cache holds code that will be run."""
    sources = hashlib.sha256()
    for path in sources_of(module):
        sources.update(path.read_bytes())
    user = os.getuid() if hasattr(os, "getuid") else None
    root = Path(os.environ.get("THALI_CACHE_DIR") or tempfile.gettempdir()) / f"thali-kernels-{user}"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = root.lstat()
    except OSError:
        return None
    private = user is None or (found.st_uid == user and not found.st_mode & 0o022)
    return root / sources.hexdigest()[:16] if private else None


def _plain(argument: Any) -> Any:
    argument = types.unliteral(argument)
    return types.int64 if argument == types.int32 else argument


class _LinkOnly(compiler.Compiler):
    """Leaves optimisation and machine code to the entry point that links the function in.

    Numba would do both for every function together with all that it calls, which takes three times as long. This
    reaches into Numba, so pyproject.toml bounds its version.
    """

    def compile_extra(self, function: Any) -> Any:
        state: Any = self.state
        state.flags.no_compile = True
        state.library = library = state.targetctx.codegen().create_library(function.__qualname__)
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        result = super().compile_extra(function)

        def refuse(*arguments: Any) -> None:
            raise TypeError(f"{function.__name__} can only be called from compiled code")

        state.targetctx.insert_user_function(refuse, result.fndesc, [library])
        return result._replace(entry_point=refuse)


def _internal(function: F, **options: Any) -> F:
    options |= {"no_cpython_wrapper": True, "pipeline_class": _LinkOnly, **_COMMON}
    dispatcher: Any = numba.njit(**options)(function)
    # Left alone, Numba compiles a function again for each constant that it is called with.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(_plain, args)), kws)
    dispatcher._insert = lambda *overload: None  # there is nothing for Python to dispatch to
    return dispatcher


def entry(function: F) -> F:
    """Called from Python, and cached on disk. Functions under the other decorators are for compiled callers only."""
    folder, usual = cache_folder(Path(function.__code__.co_filename)), numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        return numba.njit(cache=folder is not None, nogil=True, **_COMMON)(function)  # type: ignore[return-value]
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]


def allocating(function: F) -> F:
    """May make and return arrays."""
    return _internal(function, _nrt=True)


def kernel(function: F) -> F:
    """Makes no arrays, and so is spared all reference counting."""
    return _internal(function, _nrt=False)


def inlined(function: F) -> F:
    """A small kernel of an inner loop."""
    return _internal(function, _nrt=False, forceinline=True)
