"""A class's constructor as a config schema: its arguments are the keys, with their defaults and types."""

import inspect
import types
import typing
from collections.abc import Sequence
from dataclasses import Field, dataclass
from functools import cache
from typing import Any

from thali.pipeline.errors import InputError

REQUIRED = "???"  # as in Hydra
_FITTED = ("model.", "response.")
_NAMES = {float: "a number", int: "a whole number", bool: "true or false", str: "text", type(None): "null"}


@dataclass(frozen=True)
class Argument:
    default: Any
    kinds: tuple[Any, ...] = ()  # the members of its annotation; empty where it has none
    added_later: bool = False  # as `is_added_later` says of its field

    @property
    def takes_lists(self) -> bool:
        return any(map(_is_list, self.kinds)) or isinstance(self.default, list | tuple)

    @property
    def takes_numbers(self) -> bool:
        return not {int, float}.isdisjoint(self.kinds) or (not self.kinds and type(self.default) in (int, float))

    @property
    def takes_rows(self) -> bool:
        """Whether it is a list of lists."""
        inner = [own for kind in self.kinds if _is_list(kind) for own in typing.get_args(kind)]
        first = self.default[:1] if isinstance(self.default, list | tuple) else ()
        return any(map(_is_list, [*inner, *map(type, first)]))

    def coerce(self, key: str, value: Any) -> Any:
        """The value in the argument's type, so that 1 and 1.0, or 1000 and 1e3, are one setting."""
        kind = str if isinstance(value, str) else type(value)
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
        if float in self.kinds and key.startswith(_FITTED) and (bounds := _as_bounds(value)):
            hint += f". To fit it, give its bounds as fit.parameters.{key}={bounds}"
        raise InputError(f"{key} must be {' or '.join(_NAMES[known] for known in self.kinds)}, not {value!r}{hint}")


@cache
def arguments_of(cls: type) -> dict[str, Argument]:
    try:
        parameters = inspect.signature(cls, eval_str=True).parameters
    except NameError:  # an annotation that exists only for type checkers
        parameters = inspect.signature(cls).parameters
    return {
        name: Argument(_default(cls, parameter), _kinds(parameter.annotation), _added_later(cls, parameter))
        for name, parameter in parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def is_added_later(field: Field) -> bool:
    """Whether its class was released without it. At its default, it is then no part of a task's key."""
    return bool(field.metadata.get("added_later"))


def _as_bounds(value: Any) -> str:
    """The bounds that a value seems to be meant as, if any."""
    if isinstance(value, str):
        return value if value.startswith(("linear(", "log(")) else ""
    if isinstance(value, list) and value[2:] in ([], ["log"], ["linear"]) and len(value) > 1:
        are_numbers = all(type(end) in (int, float) for end in value[:2])
        return f"{(value[2:] or ['linear'])[0]}({value[0]},{value[1]})" if are_numbers else ""
    return ""


def _is_list(kind: Any) -> bool:
    return (typing.get_origin(kind) or kind) in (list, tuple, Sequence)


def _default(cls: type, parameter: inspect.Parameter) -> Any:
    field = getattr(cls, "__dataclass_fields__", {}).get(parameter.name)
    if field is not None and callable(field.default_factory):
        return field.default_factory()
    return REQUIRED if parameter.default is parameter.empty else parameter.default


def _added_later(cls: type, parameter: inspect.Parameter) -> bool:
    field = getattr(cls, "__dataclass_fields__", {}).get(parameter.name)
    return field is not None and is_added_later(field) and parameter.default is field.default


def _kinds(annotation: Any) -> tuple[Any, ...]:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return ()
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)
