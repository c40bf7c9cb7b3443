"""A condition as the study file gives it, and the rows that it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from thali.core.study import Condition
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.records import Expectation, Records, Sources
from thali.pipeline.study.tables.values import natural_key


@dataclass(frozen=True)
class ConditionSpec:
    name: str
    train: Field
    test: Field | None = None
    for_each: str | None = None
    truth: Field | None = None
    arguments: Field | None = None
    choices: Field | None = None


class Built(NamedTuple):
    design: ConditionSpec
    condition: Condition


class Gathered(NamedTuple):
    design: ConditionSpec
    train: list[Records]
    test: list[Records]


def gather(designs: Sequence[ConditionSpec], sources: Sources, expected: Expectation) -> list[Gathered]:
    """The rows of each condition. A design with `for_each` stands for several."""
    read: dict[tuple[int, str | None], list[dict[str, Records]]] = {}

    def groups(field: Field | None, by: str | None) -> list[dict[str, Records]]:
        if field is not None and (id(field), by) not in read:
            read[id(field), by] = sources.read_groups(field, expected, by)
        return read.get((id(field), by), [])

    gathered = []
    for design in designs:
        train, test = groups(design.train, design.for_each), groups(design.test, design.for_each)
        values = sorted({value for source in train for value in source if value}, key=natural_key)
        if design.for_each and not values:
            train[0][""].table.require(design.for_each, "(for_each)")
        for value in sorted({value for source in test for value in source if value}.difference(values)):
            raise design.train.error(
                f"there are test items, but no training rows, where {design.for_each} is {value!r}"
            )
        for value in values or [""]:
            gathered.append(Gathered(replace(design, name=value or design.name), _own(train, value), _own(test, value)))
    return gathered


def _own(sources: list[dict[str, Records]], value: str) -> list[Records]:
    return [records for source in sources if (records := source.get(value, source.get("")))]
