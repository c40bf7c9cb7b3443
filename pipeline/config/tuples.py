"""Bounds that Python gives as tuples, in the words of the command line: (0.1, 5, "log") is `log(0.1, 5)`."""

import math
from numbers import Real
from typing import Any

from thali.pipeline.errors import InputError

SCALES = ("linear", "log")
_FORM = 'bounds are (LOW, HIGH), or (LOW, HIGH, "log") for a log scale'


def takes_bounds(key: str) -> bool:
    return key.startswith(("fit.parameters.", "fit.models.", "sensitivity.parameters."))


def is_pair(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and all(map(_is_number, value))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def as_bounds(place: str, given: Any) -> str:
    """One tuple, or for a vector a list of tuples and fixed numbers."""
    if isinstance(given, list):
        parts = (as_bounds(place, one) if isinstance(one, tuple) else str(one) for one in given)
        return f"[{', '.join(parts)}]"
    if not (is_pair(given[:2]) and list(map(str, given[2:])) in ([], *([scale] for scale in SCALES))):
        raise InputError(f"{place}: {_FORM}, not {given!r}")
    low, high, scale = given[0], given[1], given[2] if len(given) > 2 else SCALES[0]
    written = f"({low:g}, {high:g})"
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(f"{place}: both bounds must be finite, and {written} are not")
    if low >= high:
        advice = f"To fix it, give {low:g} alone." if low == high else f"Write ({high:g}, {low:g})."
        raise InputError(f"{place}: the lower bound comes first, and in {written} it is not lower. {advice}")
    if scale == "log" and low <= 0:
        raise InputError(f"{place}: on a log scale both bounds must be above 0, and {written} are not")
    return f"{scale}({low}, {high})"
