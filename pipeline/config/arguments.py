"""A class's constructor as a config schema: its arguments are the keys, with their defaults and types."""

import inspect
import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from thali.pipeline.errors import InputError

REQUIRED = "???"  # as in Hydra
_NAMES = {float: "a number", int: "a whole number", bool: "true or false", str: "text", type(None): "null"}


@dataclass(frozen=True)
class Argument:
    default: Any
    kinds: tuple[Any, ...] = ()  # the members of its annotation; empty where it has none

    def coerce(self, key: str, value: Any) -> Any:
        """The value in the argument's type, so that 1 and 1.0, or 1000 and 1e3, are one setting."""
        kind = type(value)
        if kind in self.kinds:
            return value
        if kind is int and (float in self.kinds or (not self.kinds and isinstance(self.default, float))):
            return float(value)
        if kind is float and int in self.kinds and value.is_integer():
            return int(value)
        others = [known for known in self.kinds if known not in (str, type(None))]
        if kind in (int, float) and others and all(map(_is_list, others)):
            advice = f"Write it in brackets, as '{key}=[A,B]': without them, commas make a sweep"
            raise InputError(f"{key} takes a list, not {value!r}. {advice}")
        if not self.kinds or not all(known in _NAMES for known in self.kinds):
            return value
        hint = f". To sweep it, write {key}=A,B or put it under `grid:`" if kind is list else ""
        raise InputError(f"{key} must be {' or '.join(_NAMES[known] for known in self.kinds)}, not {value!r}{hint}")


@cache
def arguments_of(cls: type) -> dict[str, Argument]:
    try:
        parameters = inspect.signature(cls, eval_str=True).parameters
    except NameError:  # an annotation that exists only for type checkers
        parameters = inspect.signature(cls).parameters
    return {
        name: Argument(_default(cls, parameter), _kinds(parameter.annotation))
        for name, parameter in parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def _is_list(kind: Any) -> bool:
    return (typing.get_origin(kind) or kind) in (list, tuple, Sequence)


def _default(cls: type, parameter: inspect.Parameter) -> Any:
    field = getattr(cls, "__dataclass_fields__", {}).get(parameter.name)
    if field is not None and callable(field.default_factory):
        return field.default_factory()
    return REQUIRED if parameter.default is parameter.empty else parameter.default


def _kinds(annotation: Any) -> tuple[Any, ...]:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return ()
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)
