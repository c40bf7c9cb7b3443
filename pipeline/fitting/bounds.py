"""Reading `linear(low, high)` and `log(low, high)`; and for a fit, their priors and vectors of them."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.priors import FAMILIES, Prior
from thali.pipeline.errors import InputError, suggestion

_RANGE = re.compile(r"\s*(linear|log)\s*\((.*)\)\s*")
_FITTED = re.compile(r"(?:^|[\[,])\s*(?:linear|log|simplex)\s*\(")
_CALL = re.compile(r"\s*(\w+)\s*\(([^()]*)\)\s*")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")
MOST_ELEMENTS = 100
LEAST_PRIOR_MASS = 1e-6


def is_fitted(given: Any) -> bool:
    return isinstance(given, str | list) and bool(_FITTED.search(_as_text(given)))


def _as_text(given: str | list) -> str:
    """YAML splits `[log(1, 2), 3]` at every comma, so a list is put together again before it is read."""
    return f"[{', '.join(map(str, given))}]" if isinstance(given, list) else given.strip()


def parse_parameter(place: str, given: str | list, whole: bool = False) -> Bounds | list[Bounds | float]:
    """One number's bounds; or for a vector, each element's bounds or fixed value."""
    text = _as_text(given)
    if text.startswith("[") and text.endswith("]"):
        parts = _COMMA_OUTSIDE_BRACKETS.split(text[1:-1])
        return [_with_prior(place, part) if is_fitted(part) else _numbers(place, part, text)[0] for part in parts]
    if text.startswith("simplex"):
        return _simplex(place, text)
    one, repeated, count = text.partition("*")
    return [_with_prior(place, one)] * _size(place, count, text, 1) if repeated else _with_prior(place, one, whole)


def _numbers(place: str, text: str, within: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{place}: cannot read {text.strip()!r} as numbers, in {within.strip()}")
    return numbers


def _size(place: str, text: str, within: str, least: int) -> int:
    if not (text.strip().isdecimal() and least <= int(text) <= MOST_ELEMENTS):
        raise InputError(f"{place}: {within} needs a whole number of elements, from {least} to {MOST_ELEMENTS}")
    return int(text)


def _with_prior(place: str, text: str, whole: bool = False) -> Bounds:
    ends, has_prior, written = (part.strip() for part in text.partition("~"))
    bounds = parse_bounds(place, ends, whole)
    if not has_prior:
        return bounds
    if not (call := _CALL.fullmatch(written)) or call[1] not in FAMILIES:
        raise InputError(
            f"{place}: {written!r} is no prior, such as gamma(2, 1). {suggestion(written.partition('(')[0], FAMILIES)}"
        )
    family, arguments = FAMILIES[call[1]], _numbers(place, call[2], written)
    if len(arguments) != len(family.arguments):
        raise InputError(f"{place}: write {call[1]}({', '.join(family.arguments).upper()}), not {written}")
    for name, value in zip(family.arguments, arguments, strict=True):
        if value <= 0 and name not in family.signed:
            raise InputError(f"{place}: in {written}, the {name} must be above 0")
    bounds = replace(bounds, prior=Prior(call[1], tuple(arguments)))
    if not bounds.prior_mass > LEAST_PRIOR_MASS:
        raise InputError(f"{place}: almost none of the prior {written} lies within {ends}")
    return bounds


def _simplex(place: str, text: str) -> list[Bounds | float]:
    first, has_prior, written = text.partition("~")
    shape, prior = _CALL.fullmatch(first), _CALL.fullmatch(written if has_prior else "dirichlet(1)")
    if not (shape and prior and (shape[1], prior[1]) == ("simplex", "dirichlet")):
        raise InputError(f"{place}: write simplex(SIZE), or simplex(SIZE) ~ dirichlet(WEIGHTS), not {text}")
    size, weights = _size(place, shape[2], text, 2), _numbers(place, prior[2], text)
    if len(weights) not in (1, size) or min(weights) <= 0:
        raise InputError(f"{place}: in {text}, dirichlet takes one weight or {size}, each above 0")
    weights *= size // len(weights)
    return [Bounds(0, 1, prior=Prior("beta", (own, sum(weights) - own)), share=True) for own in weights]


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
