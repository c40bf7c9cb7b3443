"""Columns computed from others, by a closed list of steps. Nothing that a user writes is run as code."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.stack import SLOT
from thali.pipeline.study.tables.values import NumberError, as_text, clean, is_missing, parse_numbers

Step = Callable[[str], str]


@dataclass(frozen=True)
class Lookup:
    """A step that lists values."""

    codes: Codes
    answer: Callable[[str, str | None], str]  # from the text, and the listed value that it is

    def __call__(self, text: str) -> str:
        return self.answer(text, self.codes.find(text))


@dataclass(frozen=True)
class Derivation:
    field: Field
    template: str  # with each input's name in braces
    inputs: tuple[str, ...]
    steps: tuple[Step, ...]
    fill: tuple[str, ...]  # a missing value is taken from the rows that agree in these columns
    computes: bool = False  # whether it gives other values than its input has, and not a part of its text

    @classmethod
    def parse(cls, field: Field) -> "Derivation":
        given = field.keys(("of", "text", *_STEPS, "fill")) if isinstance(field.value, dict) else {"of": field}
        if ("of" in given) == ("text" in given):
            raise field.error("needs either `of`, a column, or `text`, such as '{block}-{trial}'")
        template = given["text"].text() if "text" in given else "{}"
        inputs = SLOT.findall(template) if "text" in given else [given["of"].text()]
        steps = tuple(_STEPS[name](value) for name, value in given.items() if name in _STEPS)
        fill = given["fill"].texts() if "fill" in given else ()
        return cls(field, template, tuple(inputs), steps, fill, bool(steps) and "extract" not in given)

    @property
    def is_of_one(self) -> bool:
        return self.template == "{}"

    @property
    def lookups(self) -> list[Codes]:
        return [step.codes for step in self.steps if isinstance(step, Lookup)]

    def lists(self, entry: str) -> bool:
        """Whether its first step says what this entry of its one input means."""
        first = self.steps[0] if self.steps else None
        return self.is_of_one and isinstance(first, Lookup) and first.codes.has(entry)

    def value(self, entries: Sequence[str], names: Codes) -> str:
        """From the inputs' entries. It is missing where any of them is, unless the study declares that word."""
        if entries and self.lists(entries[0]):
            text, steps = self.steps[0](entries[0]), self.steps[1:]
        elif any(is_missing(entry) and (self.steps or not names.has(entry)) for entry in entries):
            return ""
        else:
            parts, steps = map(clean, entries), self.steps
            text = (next(parts) or entries[0]) if self.is_of_one else SLOT.sub(lambda _: next(parts), self.template)
        for step in steps:
            if text:
                text = step(text)
        return text


def pattern_of(field: Field) -> re.Pattern[str]:
    try:
        pattern = re.compile(field.text())
    except (re.error, RecursionError, OverflowError) as error:
        raise field.error(f"not a regular expression: {error}") from None
    if pattern.groups > 1:
        raise field.error("may have one (group) at most; write the others as (?:group)")
    return pattern


def _arithmetic(operation: Callable[[float, float], float], divides: bool = False) -> Callable[[Field], Step]:
    def build(field: Field) -> Step:
        operand = field.number()
        if divides and not operand:
            raise field.error("cannot divide by 0")

        def step(text: str) -> str:
            result = float(operation(parse_numbers([text])[text], operand))
            if not math.isfinite(result):
                raise NumberError(text, "gives no finite number")
            return as_text(result)

        return step

    return build


def _bit(field: Field) -> Step:
    position = field.count(0)

    def step(text: str) -> str:
        number = parse_numbers([text])[text]
        if number < 0 or not number.is_integer():
            raise NumberError(text, "has no bits: it is not a whole number from 0 up")
        return str(int(number) >> position & 1)

    return step


def _search(answer: Callable[[list[str]], str]) -> Callable[[Field], Step]:
    def build(field: Field) -> Step:
        pattern = pattern_of(field)
        return lambda text: answer(pattern.findall(text))

    return build


def _one_of(field: Field) -> Step:
    return Lookup(Codes(field.texts(), field.key), lambda _, listed: str(int(listed is not None)))


def _map(field: Field) -> Step:
    new = {old: value.text() for old, value in field.mapping().items()}
    return Lookup(Codes(new, field.key), lambda text, listed: text if listed is None else new[listed])


_STEPS: dict[str, Callable[[Field], Step]] = {
    "add": _arithmetic(operator.add),
    "multiply": _arithmetic(operator.mul),
    "divide": _arithmetic(operator.truediv, divides=True),
    "quotient": _arithmetic(operator.floordiv, divides=True),
    "remainder": _arithmetic(operator.mod, divides=True),
    "bit": _bit,
    "extract": _search(";".join),
    "count": _search(lambda found: str(len(found))),
    "matches": _search(lambda found: str(int(bool(found)))),
    "one_of": _one_of,
    "map": _map,
}
