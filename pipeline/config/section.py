"""The settings of `thali fit`, `recover` and `sensitivity`, each checked against a dataclass of its own."""

import typing
from collections.abc import Mapping
from typing import Any, TypeVar

from thali.pipeline.config.arguments import REQUIRED, Argument, arguments_of
from thali.pipeline.errors import InputError, suggestion

Settings = TypeVar("Settings")


def build_section(cls: type[Settings], section: str, values: Mapping[str, Any]) -> Settings:
    """`values` is flat. A dict argument collects the keys below it, and a list argument may be given one value."""
    arguments = arguments_of(cls)  # type: ignore[arg-type]
    given: dict[str, Any] = {}
    for key, value in values.items():
        name, _, inner = key.partition(".")
        if name not in arguments:
            hint = suggestion(name, arguments).replace("mean '", f"mean '{section}.")
            raise InputError(f"unknown key {section}.{key}. {hint}")
        if _takes(arguments[name], dict):
            if not inner:
                raise InputError(f"{section}.{name} holds keys of its own: write {section}.{name}.KEY=VALUE")
            given.setdefault(name, {})[inner] = value
        elif inner:
            raise InputError(f"{section}.{key}: {name} is one value, and has no keys inside it")
        elif _takes(arguments[name], list):
            given[name] = value if isinstance(value, list) or value is None else [value]
        elif isinstance(value, list):
            raise InputError(f"{section}.{name} holds for a whole run, so it takes one value, not {value!r}")
        else:
            given[name] = arguments[name].coerce(f"{section}.{name}", value)
    for name in (name for name, argument in arguments.items() if argument.default is REQUIRED and name not in given):
        raise InputError(f"{section}.{name} has no default, so it must be given")
    try:
        return cls(**given)
    except ValueError as error:
        raise InputError(str(error) if str(error).startswith(section) else f"{section}: {error}") from None


def _takes(argument: Argument, container: type) -> bool:
    return any((typing.get_origin(kind) or kind) is container for kind in argument.kinds)
