"""A compile cache that can be trusted.

Numba's own cache notices only an edit to the compiled function's own file, and the processor. So each entry point gets
a folder whose name is a hash of all else that decides its machine code:

- the text of every module that it imports, directly or not, and of this package;
- the values of the constants that it and its callees use, which may have come from a data file or the environment;
- the size and date of each installed library that those modules import;
- the versions of Python, Numba, llvmlite and NumPy, Numba's settings, and the way of compiling.

The folders are on the node's own disk, since concurrent writes over NFS corrupt them. `THALI_CACHE_DIR` moves them.
"""

import functools
import hashlib
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from importlib import metadata
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np

from thali.core.caches import private_folder
from thali.model.jit.sources import SourceFile, first_read, sources_of

# These settings of Numba's decide no code, and may differ between a program and the workers that share its cache.
_IRRELEVANT_SETTING = re.compile("THREAD|CACHE|CUDA|COLOR")
_OWN_FILES = sorted(Path(__file__).parent.glob("*.py"))


def note_source(function: Any) -> None:
    """Read a function's file as it is defined, so that an edit made while this process runs can be noticed."""
    with suppress(OSError):
        first_read(Path(function.__code__.co_filename))


def cache_folder(function: Any, mode: str) -> Path | None:
    """Where this function's machine code is kept, or None if it cannot be kept safely."""
    functions, constants = _reached_by(function)
    roots = [SourceFile(Path(f.__code__.co_filename), f.__globals__.get("__package__") or "") for f in functions]
    try:
        return _folder([mode, *constants, *map(_stamp, sources_of(roots))])
    except (OSError, SyntaxError, _EditedSinceImport):  # a notebook's code, for one, has no file
        return None


def installation_folder() -> Path | None:
    """A folder for what depends only on this package and on the libraries that compile."""
    return _folder([])


def cache_others_under(digest: str) -> None:
    """Give a user's own `njit(cache=True)` functions, from now on, a folder that depends on all of the user's files."""
    folder = _folder([digest, metadata.version("thali")]) or Path(tempfile.mkdtemp(prefix="thali-kernels-"))
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]


def _going_on_without(save: Callable[..., None]) -> Callable[..., None]:
    """Code that can't be kept is compiled and in memory, so a full disk need not fail a task."""

    def save_overload(cache: Any, *arguments: Any) -> None:
        try:
            save(cache, *arguments)
        except OSError as error:
            if not (root := private_folder("kernels")) or not Path(cache.cache_path).is_relative_to(root):
                raise
            _explain(root, error.strerror)

    return save_overload


@functools.cache
def _explain(root: Path, cause: str) -> None:
    advice = "so each process compiles its own. Make room there, or set THALI_CACHE_DIR to another folder"
    print(f"Warning: compiled code cannot be kept in {root} ({cause}), {advice}.", file=sys.stderr)


with suppress(ImportError, AttributeError):
    from numba.core.caching import Cache

    Cache.save_overload = _going_on_without(Cache.save_overload)  # type: ignore[method-assign]


class _EditedSinceImport(Exception):
    """The code in memory may be older than its file, and must not be kept under the hash of either text."""


def _stamp(source: SourceFile) -> bytes | tuple[int, int]:
    if source.is_library:
        found = source.path.stat()
        return found.st_size, found.st_mtime_ns
    if (text := source.path.read_bytes()) != first_read(source.path):
        raise _EditedSinceImport
    return text


def _folder(parts: list[Any]) -> Path | None:
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [
        (name, value)
        for name, value in sorted(vars(numba.config).items())
        if name.isupper() and isinstance(value, int | str | None) and not _IRRELEVANT_SETTING.search(name)
    ]
    digest = hashlib.sha256()
    for part in (versions, settings, *map(first_read, _OWN_FILES), *parts):
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    root = private_folder("kernels")
    return root and root / digest.hexdigest()[:16]


def _reached_by(function: Any) -> tuple[list[Any], list[Any]]:
    """The function and its compiled callees, and the constants that Numba will freeze into them."""
    functions, constants = [function], list[Any]()
    for each in functions:
        for value in _values_used_by(each):
            if isinstance(value, np.ndarray | np.generic):
                constants += [(value.dtype, value.shape), value.tobytes()]
            elif isinstance(value, int | float | complex | str | bytes | np.dtype):
                constants.append(value)
            elif isinstance(value, EnumType):
                constants.append(dict(value.__members__))
            elif hasattr(value, "py_func") and value.py_func not in functions:
                functions.append(value.py_func)
    return functions, constants


def _values_used_by(function: Any) -> Iterator[Any]:
    names, modules = list(dict.fromkeys(_names_in(function.__code__))), set()
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += function.__defaults__ or ()
    for variable in function.__closure__ or ():
        with suppress(ValueError):  # it is not yet assigned
            values.append(variable.cell_contents)
    for value in values:
        if isinstance(value, tuple):
            values += value
        elif not isinstance(value, ModuleType):
            yield value
        elif value not in modules:
            modules.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
