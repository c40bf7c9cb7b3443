"""Whether a tuple or a list is meant as a parameter's bounds or as its value, which depends on the model."""

from collections.abc import Sequence
from typing import Any

from thali.pipeline.config.arguments import Argument
from thali.pipeline.config.choice import Choice
from thali.pipeline.config.tuples import as_bounds, is_pair
from thali.pipeline.errors import InputError
from thali.pipeline.terminal import warn


def as_meant(place: str, key: str, written: tuple | list, choices: Sequence[Choice]) -> str | None:
    """The text of the bounds, or None if this is a value."""
    arguments = _arguments(key, choices)
    takes_lists = any(argument.takes_lists for argument in arguments) and not place.startswith("sensitivity.")
    if isinstance(written, list) and any(map(is_pair, written)):
        return None if any(argument.takes_rows for argument in arguments) else as_bounds(place, written)
    if is_pair(written) and not takes_lists:
        return as_bounds(place, written)
    if is_pair(written) and written[0] < written[1]:
        warn(
            f"{place}: {key} takes a list, so {written} is its fixed value, and not bounds. To fit each element, "
            f"write [{written}] * SIZE. To fix it with no warning, write {list(written)}."
        )
    is_one_number = key.startswith("response.") or any(
        argument.kinds and argument.takes_numbers for argument in arguments
    )
    if is_one_number and not takes_lists and all(type(one) in (int, float) for one in written):
        low, high = written if len(written) == 2 else ("LOW", "HIGH")
        raise InputError(
            f"{place}: {key} is one number, so it can't be {written!r}. Bounds are linear({low}, {high}) or "
            f"log({low}, {high}), or from Python a tuple: ({low}, {high}), in round brackets."
        )
    return None


def doubt_pair(key: str, written: Any, choices: Sequence[Choice]) -> None:
    """An argument with no annotation is handed anything, though its default shows that it is a number."""
    arguments = _arguments(key, choices) if key.startswith("model.") and is_pair(written) else []
    if arguments and all(argument.takes_numbers and not argument.takes_lists for argument in arguments):
        warn(
            f"{key}={written} is taken as a list of two numbers. To fit it within those bounds, give them as "
            f"fit.parameters.{key}. To sweep it, put it under `grid`."
        )


def _arguments(key: str, choices: Sequence[Choice]) -> list[Argument]:
    return [argument for choice in choices if (argument := choice.argument(key))]
