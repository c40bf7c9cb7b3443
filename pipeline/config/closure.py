"""A hash of all that decides what a class or function in memory does, and of nothing else.

It follows the code to every function, class and value of the user's that it names. Libraries count by name alone. Line
numbers, file names, comments and docstrings don't count, so running a cell again leaves the hash as it is.
"""

import copyreg
import dis
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from thali.pipeline.errors import InputError

# These differ with the layout of lines, or with whether a module was imported in the same piece of text.
_IDLE_STEPS = ("NOP", "EXTENDED_ARG", "RESUME", "PUSH_NULL", "PRECALL", "CACHE", "NOT_TAKEN")
_CODE_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR
_HEAP_TYPE = 1 << 9
_IDLE_ATTRIBUTES = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "__slotnames__"),
    *("__annotations__", "__annotate_func__", "__annotate__", "__annotations_cache__", "_abc_impl"),
    "__classdictcell__",
}


def is_library(module: str | None) -> bool:
    """Whether any process can import it, as it can Python's own modules, installed ones and Thali."""
    if module in (None, "__main__") or module not in sys.modules:
        return False
    if module.partition(".")[0] in ("thali", *sys.stdlib_module_names):
        return True
    file = getattr(sys.modules[module], "__file__", None)
    return bool(file) and (not str(file).endswith(".py") or is_installed(str(file)))


@functools.cache
def is_installed(file: str) -> bool:
    roots = (*site.getsitepackages(), sysconfig.get_path("purelib"))
    path = Path(file)
    return any(map(path.is_relative_to, roots)) or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def library_name(value: Any) -> tuple[str, str] | None:
    """The module and the name by which a library offers this very object."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(module, str) and is_library(module)):
        return None
    if isinstance(name, str):
        with suppress(AttributeError):
            if functools.reduce(getattr, name.split("."), sys.modules[module]) is value:
                return module, name
    # One of a kind, such as scipy.stats.norm.
    return next(((module, name) for name, own in vars(sys.modules[module]).items() if own is value), None)


def is_jitted(value: object) -> bool:
    return any(cls.__name__ == "CPUDispatcher" for cls in type(value).__mro__)


class Closure:
    def __init__(self, root: Any) -> None:
        self.modules: set[str] = set()  # those of the user's, of which it uses some part
        self.late_imports: set[str] = set()  # those that its functions import as they run
        self._hash, self._trail = hashlib.sha256(), [root.__name__]
        self._seen: dict[int, tuple[int, Any]] = {}
        self._add(root)
        self.digest = self._hash.hexdigest()[:16]

    def _write(self, *parts: object) -> None:
        self._hash.update(repr(parts).encode(errors="backslashreplace"))

    def _add(self, value: Any) -> None:
        kind = type(value)
        if value is None or value is ... or kind in (bool, int, float, complex, str, bytes, range):
            self._write(value)
        elif isinstance(value, np.dtype):
            self._write("dtype", str(value))
        elif isinstance(value, np.generic) or (kind is np.ndarray and not value.dtype.hasobject):
            self._write(kind.__name__, str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
        elif kind is tuple:
            self._write("tuple", len(value))
            for inner in value:
                self._add(inner)
        elif kind in (set, frozenset):
            self._write(kind.__name__)
            self._add(tuple(sorted(value, key=repr)))
        elif kind is CodeType:
            self._code(value)
        elif id(value) in self._seen:
            self._write("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add(self._parts(value))

    def _parts(self, value: Any) -> tuple[Any, ...]:
        if type(value) is list:
            return "list", *value
        if type(value) in (dict, MappingProxyType):
            return "dict", *value.items()
        if isinstance(value, ModuleType):
            return self._module(value)
        if value is np.random.mtrand._rand:  # each process seeds it anew, and SciPy's distributions hold it
            return ("numpy.random",)
        if found := library_name(value):
            return "thali" if found[0].startswith("thali.") else found[0], found[1]
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if is_jitted(value):
            fixed = () if value._can_compile else tuple(map(str, value.nopython_signatures))
            self._note_module(value.__module__)
            return "jit", value.py_func, repr(sorted(value.targetoptions.items())), repr(value.locals), fixed
        if isinstance(value, property):
            return "property", value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return "cached_property", value.func
        if callable(value) or isinstance(value, classmethod):
            if isinstance(inner := getattr(value, "__wrapped__", None), FunctionType) or is_jitted(inner):
                return type(value).__name__, inner, self._settings_of_wrapper(value)
            if isinstance(value, BuiltinFunctionType | np.ufunc) and not self._is_method(value):
                return "built in", value.__name__
        if type(value).__module__.partition(".")[0] == "pandas" and hasattr(value, "to_dict"):
            frame = value.to_frame() if value.ndim == 1 else value
            return type(value).__name__, repr(list(frame.dtypes)), list(frame.index.names), frame.to_dict("split")
        return self._state(value)

    def _settings_of_wrapper(self, wrapper: Any) -> Any:
        """A library's wrapper may hold a cache or machine code, which says only how it has been used."""
        return (
            None
            if library_name(type(wrapper)) or isinstance(wrapper, staticmethod | classmethod)
            else (
                type(wrapper),
                vars(wrapper),
            )
        )

    @staticmethod
    def _is_method(value: Any) -> bool:
        return not isinstance(getattr(value, "__self__", None), ModuleType | None)

    def _state(self, value: Any) -> tuple[Any, ...]:
        """As pickle would take it apart."""
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            parts: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            raise InputError(
                f"{' uses '.join(self._trail)}, which holds a {type(value).__name__} that cannot be copied to a "
                "worker. Make that inside the function that needs it."
            ) from None
        if isinstance(parts, str):
            return type(value), parts
        return tuple(tuple(part) if isinstance(part, Iterator) else part for part in parts)

    def _note_module(self, name: str | None) -> None:
        if name and name != "__main__" and name in sys.modules and not is_library(name):
            self.modules.add(name)

    def _named(self, name: str, value: Any) -> None:
        self._write(name)
        self._trail.append(f"`{name}`")
        self._add(value)
        self._trail.pop()

    def _module(self, module: ModuleType) -> tuple[Any, ...]:
        if is_library(module.__name__):
            return "module", module.__name__
        self._note_module(module.__name__)
        for name in sorted(name for name in vars(module) if not name.startswith("__")):
            self._named(name, vars(module)[name])
        return ("module",)

    def _class(self, cls: type) -> tuple[Any, ...]:
        if not cls.__flags__ & _HEAP_TYPE:  # written in C, as the types of functions and of None are
            return cls.__module__, cls.__qualname__
        self._note_module(cls.__module__)
        for name, value in list(vars(cls).items()):
            if name not in _IDLE_ATTRIBUTES:
                self._named(name, value)
        return "class", cls.__name__, type(cls), cls.__bases__, _annotations(cls)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        self._note_module(function.__module__)
        steps = list(_steps_in(function.__code__))
        scope = function.__globals__
        if is_library(scope.get("__name__")) and vars(sys.modules[scope["__name__"]]) is scope:
            self._write(function.__code__.co_qualname)  # made by a library, as a decorator's wrapper is
        else:
            self._code(function.__code__)
            self.late_imports |= set(_imports(steps))
            for name in dict.fromkeys(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")):
                if name in scope and name != "__name__":
                    self._named(name, scope[name])
        for name, variable in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is not yet assigned
                self._named(name, variable.cell_contents)
        return "function", function.__defaults__, function.__kwdefaults__, _annotations(function), vars(function)

    def _code(self, code: CodeType) -> None:
        bytecode = dis.Bytecode(code)
        steps = [step for step in bytecode if step.opname not in _IDLE_STEPS]
        offsets = [step.offset for step in steps]
        counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        self._write(counts, code.co_flags & _CODE_FLAGS, code.co_varnames)
        for step, following in zip(steps, [*steps[1:], steps[-1]], strict=True):
            self._write(step.opname.replace("LOAD_METHOD", "LOAD_ATTR"))
            if step.opcode in dis.hasconst:
                is_line = following.argval == "__firstlineno__"
                self._add(None if is_line else code.co_consts[step.arg or 0])
            elif step.opcode in dis.hasjrel:
                self._write(bisect_left(offsets, step.argval))
            elif following.argval != "__firstlineno__":
                self._write(step.argval if step.opcode in (*dis.hasname, *dis.haslocal, *dis.hasfree) else step.arg)
        for entry in bytecode.exception_entries:  # type: ignore[attr-defined]
            self._write([bisect_left(offsets, offset) for offset in (entry.start, entry.end, entry.target)])


def _steps_in(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps_in(inner)


def _imports(steps: list[dis.Instruction]) -> Iterator[str]:
    """With each name that is taken from a module, since that may be a module too."""
    module = ""
    for step in steps:
        if step.opname == "IMPORT_NAME":
            module = step.argval
        if module and step.opname in ("IMPORT_NAME", "IMPORT_FROM"):
            yield module if step.opname == "IMPORT_NAME" else f"{module}.{step.argval}"


def _annotations(owner: Any) -> str:
    """They decide how a setting is converted."""
    with suppress(NameError):
        return repr(inspect.get_annotations(owner))
    return ""
