"""The class or function that a key names: by MODULE.NAME, or from Python as the object itself."""

import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thali.model import Model
from thali.pipeline.config.carrying import carry
from thali.pipeline.config.class_source import ClassSource, find_class, require_complete
from thali.pipeline.config.closure import is_jitted
from thali.pipeline.errors import InputError
from thali.pipeline.study.held import Held


def is_code(value: object) -> bool:
    return isinstance(value, type) or inspect.isfunction(value) or is_jitted(value)


def name_of(code: Any) -> str:
    return code.__name__.strip("<>")


def target_for(code: Any) -> str:
    """MODULE.NAME if that finds it in a file, and otherwise a name that holds the object itself."""
    module = sys.modules.get(code.__module__) if code.__module__ != "__main__" else None
    found = getattr(module, code.__qualname__, None)
    # A file that was edited has been imported again, and the name then finds its new class.
    is_named = found is not None and isinstance(found, type) == isinstance(code, type) and not _is_made_here(code)
    if is_named and str(getattr(module, "__file__", "")).endswith(".py"):
        return f"{code.__module__}.{code.__qualname__}"
    return Held(f"__main__.{name_of(code)}", code)


def _is_made_here(code: Any) -> bool:
    """Whether `exec` defined it in a module, whose file then says nothing of it."""
    members = vars(code).values() if isinstance(code, type) else [code]
    functions = (own for own in members if inspect.isfunction(own) and not own.__name__.startswith("__"))
    return any(own.__code__.co_filename.startswith("<") for own in functions)


def find_model(target: object, folders: Sequence[Path]) -> ClassSource:
    return find_target("model._target_", target, Model, "thali.model", folders)


def find_target(key: str, target: object, base: type, home: str, folders: Sequence[Path]) -> ClassSource:
    if not isinstance(target, Held):
        return find_class(key, target, base, home, folders)
    code, (module, _, name) = target.content, target.rpartition(".")
    where = f"{key.removesuffix('._target_')}={name}"
    if isinstance(code, type) and issubclass(code, base):
        require_complete(where, code)
    elif isinstance(code, type) or base is not Model:
        raise InputError(f"{where}: it must be a class that extends {home}.{base.__name__}")
    try:
        return carry(code, module, name, folders)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
