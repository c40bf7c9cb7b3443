"""The functions and values that a learner's methods use, found from their bytecode. No source file is needed."""

import dis
import hashlib
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

METHODS = ("start", "forecast", "update")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_PROCESS = uuid.uuid4().hex


def plain(value: Any) -> Any:
    """The Python function inside a method, a property or a function that Numba compiles. Anything else is itself."""
    value = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
    return value if isinstance(value, ModuleType) else getattr(value, "py_func", value)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)


@lru_cache(maxsize=1024)
def names_in(code: CodeType, operations: tuple[str, ...] = ("",)) -> tuple[str, ...]:
    """The global and attribute names on which the code does any operation that starts with one of these."""
    steps = (step for own in _codes(code) for step in dis.get_instructions(own) if step.opcode in dis.hasname)
    return tuple(dict.fromkeys(step.argval for step in steps if step.opname.startswith(operations)))


def outer_values(function: FunctionType) -> dict[str, Any]:
    """The globals and the variables of enclosing functions that it reads."""
    scope = function.__globals__
    found = {name: scope[name] for name in names_in(function.__code__, ("LOAD_GLOBAL",)) if name in scope}
    return found | dict(zip(function.__code__.co_freevars, map(_contents, function.__closure__ or ()), strict=True))


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # it is not yet assigned
        return None


class Reach:
    """It is made afresh at each use, since a notebook may redefine a helper or a constant and keep the class."""

    def __init__(self, cls: type, base: type) -> None:
        self.name, self.base = cls.__name__, base
        own = [ancestor for ancestor in reversed(cls.__mro__) if ancestor not in base.__mro__]
        self.members = {name: value for ancestor in own for name, value in vars(ancestor).items() if name[:2] != "__"}
        self._ancestors, self._inner = own, getattr(cls, "inner", ())
        self._packages = {"thali", *(ancestor.__module__.partition(".")[0] for ancestor in own)}

    @cached_property
    def functions(self) -> list[FunctionType]:
        return self._reached_from(*METHODS, *map(str, self._inner or ()))

    @cached_property
    def mentioned(self) -> set[str]:
        return _names(self.functions, "") | set(map(str, self._inner or ()))

    @cached_property
    def data(self) -> dict[str, Any]:
        """The class's own attributes that the methods mention, other than methods and properties."""
        return {
            name: own for name, own in self.members.items() if name in self.mentioned and not hasattr(own, "__get__")
        }

    @cached_property
    def assigned(self) -> set[str]:
        return _names(self.functions, "STORE_ATTR")

    @cached_property
    def assigned_on_trials(self) -> set[str]:
        return _names(self._reached_from("forecast", "update"), "STORE_ATTR")

    @cached_property
    def used_by_forecast(self) -> set[str]:
        return _names(self._reached_from("forecast"), "")

    @property
    def is_random(self) -> bool:
        return "rng" in _names(self.functions, "LOAD_ATTR")

    def is_own(self, value: Any) -> bool:
        """Whether a function, a class or a module is the author's own, and not an installed library's."""
        if not isinstance(value, FunctionType | ModuleType | type):
            return False
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        if module.partition(".")[0] in self._packages:
            return True
        if (file := _file_of(module)) is None:
            return module.partition(".")[0] not in sys.stdlib_module_names
        return not (file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file)

    def parts(self, holder: Any, function: FunctionType) -> dict[str, Any]:
        """Those attributes of a module or a class that a function may use."""
        scopes = [vars(own) for own in reversed(holder.__mro__)] if isinstance(holder, type) else [vars(holder)]
        return {name: scope[name] for scope in scopes for name in names_in(function.__code__) if name in scope}

    def _used_by(self, function: FunctionType) -> list[tuple[str, Any]]:
        used = [(name, plain(value)) for name, value in outer_values(function).items()]
        opened = []
        for path, value in used:
            if isinstance(value, ModuleType | type) and value not in opened and self.is_own(value):
                opened.append(value)
                used += [(f"{path}.{name}", plain(part)) for name, part in self.parts(value, function).items()]
        names = names_in(function.__code__)
        scopes = [vars(ancestor) for ancestor in self._ancestors] if "super" in names else [self.members]
        methods = ((name, plain(scope.get(name))) for scope in scopes for name in names)
        return used + [(f"self.{name}", method) for name, method in methods if isinstance(method, FunctionType)]

    def _reached_from(self, *methods: str) -> list[FunctionType]:
        found = [function for name in methods if isinstance(function := plain(self.members.get(name)), FunctionType)]
        for function in found:
            for _, value in self._used_by(function):
                if isinstance(value, FunctionType) and value not in found and self.is_own(value):
                    found.append(value)
        return found

    @cached_property
    def digest(self) -> str:
        """A hash of all that a compiler would freeze into the methods."""
        kinds = [(name, type(value).__name__) for name, value in self.members.items() if name in self.mentioned]
        used = [(own.__code__, own.__defaults__, *self._used_by(own)) for own in self.functions]
        return hashlib.sha256(self._describe((tuple(kinds), *used)).encode()).hexdigest()

    def _describe(self, value: Any) -> str:
        if value is None or value is ... or isinstance(value, int | float | complex | str | bytes | np.dtype | slice):
            return repr(value)
        if isinstance(value, tuple | frozenset):
            return f"{getattr(value, '_fields', '')}({','.join(map(self._describe, value))})"
        if isinstance(value, np.ndarray | np.generic):
            return f"{value.dtype}{value.shape}{value.strides}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            return f"{value.co_code!r}{value.co_exceptiontable!r}{names}{counts}{self._describe(value.co_consts)}"
        if isinstance(value, FunctionType) and value in self.functions:
            return f"function {self.functions.index(value)}"
        if isinstance(value, ModuleType):
            return value.__name__ if self.is_own(value) else value.__name__ + _stamp(value.__name__)
        if isinstance(value, type) and self.is_own(value):
            return f"class {value.__name__}{getattr(value, '_fields', '')}{getattr(value, '_field_defaults', '')}"
        if isinstance(value, FunctionType | BuiltinFunctionType | type | np.ufunc | type(np.sum)):
            return f"{(module := getattr(value, '__module__', None) or 'numpy')}.{value.__name__}{_stamp(module)}"
        _unknown.setdefault(id(value), value)
        return f"{_PROCESS} {id(value)}"


_unknown: dict[int, Any] = {}  # values that are known only by their addresses, which must therefore not be used again


def _names(functions: list[FunctionType], operation: str) -> set[str]:
    return {name for function in functions for name in names_in(function.__code__, (operation,))}


def _file_of(module: str) -> str | None:
    return getattr(sys.modules.get(module), "__file__", None)


@lru_cache(maxsize=256)
def _stamp(module: str) -> str:
    """It changes when a library is installed again."""
    file = _file_of(module)
    return f" {Path(file).stat().st_mtime_ns}" if file and Path(file).exists() else ""
