"""Reading `linear(low, high)` and `log(low, high)`."""

import math
import re
from collections.abc import Mapping
from typing import Any

from thali.analysis.fitting.bounds import Bounds
from thali.pipeline.errors import InputError

_RANGE = re.compile(r"\s*(linear|log)\s*\((.*)\)\s*")


def is_range(given: Any) -> bool:
    return isinstance(given, str) and bool(_RANGE.fullmatch(given))


def parse_bounds(place: str, given: Any, whole: bool = False) -> Bounds:
    """`place` is the config key, for messages. `whole` says that the parameter takes whole numbers only."""
    found = _RANGE.fullmatch(given) if isinstance(given, str) else None
    try:
        low, high = map(float, found[2].split(",") if found else ())
    except ValueError:
        raise InputError(f"{place}: write bounds as linear(LOW, HIGH) or log(LOW, HIGH), not {given!r}") from None
    log = bool(found and found[1] == "log")
    if not (math.isfinite(high - low) and low < high):
        raise InputError(f"{place}: {given} needs finite bounds, the lower one first")
    if log and low <= 0:
        raise InputError(f"{place}: both bounds of {given} must be above 0")
    if whole and not (low.is_integer() and high.is_integer()):
        raise InputError(f"{place} takes whole numbers, so the bounds of {given} must be whole")
    return Bounds(low, high, log, whole)


def refuse_if_inferred(place: str, key: str, parameters: Mapping[str, Any]) -> None:
    """A parameter with a prior only starts at its value, so it would be reported as not mattering."""
    if key.startswith("model.") and parameters.get(f"{key.removeprefix('model.')}_prior") is not None:
        raise InputError(
            f"{place}: the model infers {key} under {key}_prior, so its value is only where chains start. "
            f"To vary it, set {key}_prior=null."
        )
