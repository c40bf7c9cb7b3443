"""Argument checks for every setting: a model's, a sampler's, a response rule's or a command's."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real


class SettingError(ValueError):
    """A setting that cannot be used. The message starts with its config key."""


def _is_number(value: object) -> bool:
    if isinstance(value, float):  # planning checks very many, and the test against Real is slow
        return math.isfinite(value)
    return isinstance(value, Real) and not isinstance(value, bool)


def require_between(key: str, value: float, low: float, high: float = math.inf) -> None:
    """Both ends are excluded."""
    if not (_is_number(value) and low < value < high):
        span = f"above {low:g}" if high == math.inf else f"above {low:g} and below {high:g}"
        raise SettingError(f"{key} must be a number {span}, not {value!r}")


def require_within(key: str, value: float, low: float, high: float = math.inf) -> None:
    """Both ends are included."""
    if not (_is_number(value) and low <= value <= high):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise SettingError(f"{key} must be a number {span}, not {value!r}")


def require_count(key: str, value: int, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise SettingError(f"{key} must be a whole number of at least {least}, not {value!r}")


def require_at_most(key: str, value: int, most: int) -> None:
    if value > most:
        raise SettingError(f"{key} must be at most {most:,}, not {value:,}")


def require_choice(key: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(f"{key} must be one of {', '.join(choices)}, not {value!r}")


def require_prior(key: str, value: Sequence[float] | None, form: str) -> None:
    pair = isinstance(value, Sequence) and len(value) == 2 and all(_is_number(v) and v > 0 for v in value)
    if value is not None and not pair:
        raise SettingError(f"{key} must be null or two positive numbers, {form}, not {value!r}")


def require_count_within(key: str, value: int, least: int, most: int) -> None:
    require_count(key, value, least)
    require_within(key, value, least, most)


def require_text(key: str, value: object, example: str) -> None:
    if not isinstance(value, str):
        raise SettingError(f"{key} must be text such as {example}, not {value!r}")


def require_weights(key: str, value: Sequence[float] | None, count: int | None = None, each: str = "") -> None:
    """Null, or a list of positive numbers. With a `count`, `each` says what one of them is for."""
    if value is None:
        return
    if isinstance(value, str) or not isinstance(value, Sequence) or count not in (None, len(value)):
        wanted = "numbers" if count is None else f"{count}, one for each {each}"
        raise SettingError(f"{key} must be null or a list of {wanted}, not {value!r}")
    for weight in value:
        require_between(key, weight, 0)
