"""A copy of a class in memory, with all that it uses, for this process and its workers. It is never written down.

Tasks run the copy here too. So they run the code that was hashed, whatever a notebook does next, and not what Numba
compiled before a constant or a helper was edited.
"""

import functools
import importlib
import io
import pickle
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from thali.pipeline.config.class_source import ClassSource, as_class, digest_of, read_source
from thali.pipeline.config.closure import Closure, is_installed, is_jitted, is_library, library_name
from thali.pipeline.errors import InputError

_CACHED = type(functools.cache(len))
_copies: dict[str, type] = {}  # by digest, so that a process compiles each only once


@dataclass(frozen=True, eq=False, repr=False)
class CarriedSource(ClassSource):
    code: bytes = b""
    code_digest: str = ""
    late_imports: tuple[ClassSource, ...] = ()  # the user's files that it imports inside its functions

    @functools.cached_property
    def digest(self) -> str:
        return digest_of([self.name, self.code_digest, *(source.digest for source in self.late_imports)])

    @functools.cached_property
    def revision(self) -> str:
        return f"{self.load().revision}-{self.digest}"

    def load(self) -> Any:
        for source in self.late_imports:
            source.import_module()
        if self.digest not in _copies:
            _copies[self.digest] = as_class(pickle.loads(self.code))
        return _copies[self.digest]


def carry(code: Any, module: str, name: str, folders: Sequence[Path]) -> CarriedSource:
    closure = Closure(code)
    late = tuple(_users_files(closure.late_imports, folders))
    try:
        content = _packed(code, closure.modules)
        source = CarriedSource(module, name, code=content, code_digest=closure.digest, late_imports=late)
        source.load()
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"it cannot be copied to a worker ({cause}). Put it in a file, and import it.") from None
    return source


def _users_files(modules: Collection[str], folders: Sequence[Path]) -> Iterator[ClassSource]:
    for module in sorted(modules):
        top = module.partition(".")[0]
        if not (top in sys.stdlib_module_names or is_library(top)):
            with suppress(InputError, ValueError):  # it is no module, or none that can be found
                if not is_installed((source := read_source(module, "", folders)).root):
                    yield source


def _packed(value: Any, modules: Collection[str]) -> bytes:
    """What it uses of these modules, which are a user's, is copied as well."""
    content = io.BytesIO()
    with ExitStack() as stack:
        for name in set(modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _Pickler(content).dump(value)
    return content.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if is_jitted(value):
            if found := library_name(value):
                return _imported, found
            signatures = None if value._can_compile else list(value.nopython_signatures)
            return _jitted, (value.py_func, signatures, value.locals, value.targetoptions)
        if isinstance(value, _CACHED) and not library_name(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            public = {name: own for name, own in vars(value).items() if not name.startswith("__")}
            return ModuleType, (value.__name__,), public
        reduced = super().reducer_override(value)
        if isinstance(value, type) and getattr(reduced, "__len__", None) and "skeleton" in reduced[0].__name__:
            # With its id, cloudpickle would give back the user's own class, and overwrite its methods with copies.
            make, (*arguments, _, extra), *rest = reduced
            return make, (*arguments, None, extra), *rest
        return reduced


def _imported(module: str, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), importlib.import_module(module))


def _jitted(function: FunctionType, signatures: list | None, types: dict, options: dict[str, Any]) -> Any:
    import numba

    # Thali's own `kernel` can be called only from compiled code, by way of a compiler that is not copied.
    options = {name: value for name, value in options.items() if name != "no_cpython_wrapper"}
    return numba.jit(signatures, locals=types, **options)(function)


def _cached(function: FunctionType, options: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**options)(function)
