"""A condition's `choices:`, each of which pools some pairs of test items, and people's shares of them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition, choices_by_condition
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.naming import by_name
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.values import clean

if TYPE_CHECKING:
    import pandas as pd

MOST_PAIRS = 10_000
LOWEST_LIKELY_PERCENT = 33  # of the choice that does best
_SIDES = ("first", "second")


def sides_of(choice: Field) -> Iterator[tuple[Field, Field]]:
    """Each of a first side meets each of its second. A choice may pool a list of such sides."""
    for one in choice.listed():
        given = one.keys(_SIDES, required=_SIDES)
        yield given["first"], given["second"]


def with_choices(condition: Condition, name: str, field: Field) -> Condition:
    place = {item: index for index, item in enumerate(condition.test_names)}

    def items(side: Field) -> list[str]:
        names = list(dict.fromkeys(clean(one.text()) for one in side.listed()))
        for item in (item for item in names if item not in place):
            raise side.error(f"condition {name!r} has no test item {item!r}. {suggestion(item, place)}")
        return names

    def pairs(choice: Field) -> Iterator[tuple[int, int]]:
        for firsts, seconds in (map(items, sides) for sides in sides_of(choice)):
            if len(firsts) * len(seconds) > MOST_PAIRS:
                raise choice.error(f"this makes more than {MOST_PAIRS:,} pairs of items")
            for item in (item for item in firsts if item in seconds):
                raise choice.error(f"both sides have the item {item!r}")
            yield from ((place[first], place[second]) for first, second in product(firsts, seconds))

    if condition.train.kind == "function":
        raise field.error("a study of functions predicts outputs, and has no probabilities to choose by")
    return replace(condition, choices={name: np.array(list(pairs(own))) for name, own in by_name(field).items()})


def choices_as_items(conditions: Mapping[str, Condition]) -> dict[str, Condition]:
    """Stand-ins for the reader of human data, which knows a response by its condition and its test item."""
    asked = {name: Objects(np.empty(len(own)), own) for name, own in choices_by_condition(conditions).items()}
    return {name: Condition(items, items) for name, items in asked.items()}


def as_shares(human: "pd.DataFrame", file: object, notes: list[str]) -> "pd.DataFrame":
    """Of the first side, from 0 to 1."""
    column = "mean" if "mean" in human else "response"
    values = human[column]
    in_percent = column == "mean" and (values > 1).mean() > 0.5
    if column == "response":
        valid, expected = values.isin((0, 1)), "1 where the first side was chosen, or 0 where the second was"
    elif in_percent:
        valid, expected = values.between(1, 100) | (values == 0), "a percentage up to 100, like the other means"
    else:
        valid, expected = values.between(0, 1), "a share from 0 to 1, like the other means"
    for row in human[~valid].to_dict("records"):
        raise InputError(
            f"{file}: the {column} for {row['item']!r} in condition {row['condition']!r} is {row[column]:g}. "
            f"Expected {expected}."
        )
    if not in_percent:
        return human
    notes.append("People's means were read as percentages of choices, and divided by 100.")
    if values.max() < LOWEST_LIKELY_PERCENT:
        notes.append(
            Slip(f"No mean in {file} is above {values.max():g}%. If they are counts, divide them by the total.")
        )
    return human.assign(**{name: human[name] / 100 for name in ("mean", "se") if name in human})
