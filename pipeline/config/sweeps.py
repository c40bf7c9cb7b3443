"""The values of one axis: a list, or a range that is counted without being expanded."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from hydra._internal.grammar.functions import Functions
from hydra.core.override_parser import types as grammar
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.errors import HydraException

from thali.pipeline.errors import InputError

_SPACED = re.compile(r"\s*(linear|log)\((.*)\)\s*")


@dataclass(frozen=True)
class Sweep:
    count: int
    at: Callable[[int], Any]

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Sweep":
        return cls(len(values), values.__getitem__)

    def __iter__(self) -> Iterator[Any]:
        return map(self.at, range(self.count))


def parse_value(key: str, text: str) -> Any:
    """A value or a Sweep, in Hydra's grammar with `linear(first, last, count)` and `log(first, last, count)` added."""
    if spaced := _SPACED.fullmatch(text):
        return _spaced(key, spaced[1], spaced[2])
    try:
        override = _parser().parse_override(f"key={text}")
    except (HydraException, RecursionError):
        raise InputError(
            f"{key}: cannot read the value {text[:80]!r}. Write one value, a list such as 1,2,3, or a range: "
            "range(0,1,0.25), linear(0,1,5) or log(0.1,10,3). Text with other signs needs quotes of its own."
        ) from None
    parsed = override._value
    if isinstance(parsed, grammar.RangeSweep):
        return _stepped(key, parsed)
    if isinstance(parsed, grammar.ChoiceSweep):
        return Sweep.of(_unquoted(parsed.list))
    if override.is_sweep_override():
        raise InputError(
            f"{key}: {text} is not a list of values. For evenly spaced ones, write linear(first,last,count)."
        )
    return _unquoted(parsed)


@cache
def _parser() -> OverridesParser:
    functions: Functions = create_functions()
    # A shuffled grid would be another grid for each shard and each resume.
    del functions.definitions["shuffle"]
    return OverridesParser(functions)


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(inner) for inner in value]
    if isinstance(value, dict):
        return {name: _unquoted(inner) for name, inner in value.items()}
    return value.text if isinstance(value, grammar.QuotedString) else value


def _stepped(key: str, given: grammar.RangeSweep) -> Sweep:
    """As Python's range, in exact decimal arithmetic: 0.1 steps land on 0.3, and never on the stop value."""
    numbers = (given.start, given.stop, given.step)
    try:
        start, stop, step = (Fraction(str(number)) for number in numbers)
        count = max(0, math.ceil((stop - start) / step))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{key}: a range needs finite ends and a step that is not 0") from None
    kind = int if all(isinstance(number, int) for number in numbers) else float
    return Sweep(count, lambda i: kind(start + i * step))


def _spaced(key: str, scale: str, arguments: str) -> Sweep:
    try:
        first_text, last_text, count_text = arguments.split(",")
        first, last = (Fraction(repr(float(text))) for text in (first_text, last_text))
        count = int(count_text)
    except ValueError:
        raise InputError(f"{key}: write {scale}(first, last, count), not {scale}({arguments})") from None
    if count < 2:
        raise InputError(f"{key}: {scale}({arguments}) needs a count of at least 2, for its two ends")
    if scale == "linear":
        return Sweep(count, lambda i: float(first + (last - first) * Fraction(i, count - 1)))
    if min(first, last) <= 0:
        raise InputError(f"{key}: both ends of log({arguments}) must be above 0")

    def at(i: int) -> float:
        if i in (0, count - 1):
            return float(last if i else first)
        # Twelve digits make the middle of log(0.01, 100, 5) the 1 that it would be in a list, on any machine.
        return float(f"{math.exp(math.log(first) + (math.log(last) - math.log(first)) * i / (count - 1)):.12g}")

    return Sweep(count, at)


def axis_of(key: str, given: Any) -> Sweep:
    """An entry of `grid:`: a list, or text as on the command line."""
    if isinstance(given, str):
        given = parse_value(key, given)
    if isinstance(given, Sweep):
        return given
    if given is None:
        return Sweep.of([])
    return Sweep.of(given if isinstance(given, list) else [given])
