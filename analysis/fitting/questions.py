"""What people were asked, and where a simulation holds the model's view of it.

A cell's *outputs* are one vector: for each condition in turn its forecasts (level by level), its test items' log
probabilities, or their expected values. A *stimulus* is a distinct question, and has a place there for each option.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from thali.analysis.fitting.errors import Unfittable
from thali.analysis.response import pixel_background
from thali.analysis.summary.answers import asks_for_answer
from thali.core.objects import Objects
from thali.core.study import Condition, Study

ABSENT = -1  # in place of an option that a stimulus lacks
Form = Literal["trial", "options", "label", "item", "value"]


@dataclass(frozen=True, eq=False)
class Questions:
    form: Form
    starts: Mapping[str, int]  # of each condition's outputs
    size: int  # of all outputs
    places: np.ndarray  # (stimuli, options). For a value: the two test items that it lies between
    conditions: np.ndarray  # (stimuli,), numbered, in rising order
    along: np.ndarray | None = None  # (stimuli,): a value's share of the way from the one to the other
    background: np.ndarray | float = 0.0  # (outputs,): test images' log probabilities as independent pixels

    @property
    def has_levels(self) -> bool:
        """Whether a stimulus has a log probability for each of several outcomes."""
        return self.form in ("trial", "options", "label")

    @property
    def offered(self) -> np.ndarray:
        return self.places != ABSENT

    @property
    def spans(self) -> dict[str, slice]:
        """Of each condition's outputs."""
        ends = [*list(self.starts.values())[1:], self.size]
        return {name: slice(start, end) for (name, start), end in zip(self.starts.items(), ends, strict=True)}

    @cached_property
    def trials_needed(self) -> dict[str, int]:
        """For each condition, how many of its first trials hold all its stimuli. It is empty for other forms."""
        if self.form != "trial":
            return {}
        last = np.zeros(len(self.starts), int)
        np.maximum.at(last, self.conditions, self.places[:, 0])
        return {name: int(own) - start + 1 for (name, start), own in zip(self.starts.items(), last, strict=True)}


def locate(study: Study, human: pd.DataFrame) -> tuple[Questions, pd.DataFrame]:
    """The questions; and the rows with their `stimulus`, an `item` to be drawn by, and `peers` for like stimuli."""
    rows = human.reset_index(drop=True).astype({"condition": str})
    asked = set(rows["condition"])
    conditions = {name: stimuli for name, stimuli in study.conditions.items() if name in asked}
    form = _form(study, rows, list(conditions.values()))
    sizes = [
        len(one.train) * _levels(one.train) if form == "trial" else len(one.test_names) for one in conditions.values()
    ]
    starts = dict(zip(conditions, np.cumsum([0, *sizes[:-1]]).tolist(), strict=True))
    find = {"trial": _trials, "options": _options, "value": _values}.get(form, _items)
    parts, places, count = [], [], 0
    positions = rows.groupby("condition").indices
    for name, stimuli in conditions.items():
        own, found = find(stimuli, rows.iloc[positions[name]])
        parts.append(own.assign(stimulus=own["stimulus"] + count))
        places.append(found)
        count += len(found)
    along = np.concatenate([found[:, 2] for found in places]) if form == "value" else None
    places = [found[:, :2].astype(int) if form == "value" else found for found in places]
    widest = max(found.shape[1] for found in places)
    shifted = [np.where(found == ABSENT, ABSENT, found + at) for found, at in zip(places, starts.values(), strict=True)]
    padded = [np.pad(found, [(0, 0), (0, widest - found.shape[1])], constant_values=ABSENT) for found in shifted]
    owners = np.repeat(np.arange(len(places)), list(map(len, places)))
    located = pd.concat(parts).sort_index()
    alike = ["group", "block", "object"] if form == "trial" else ["condition", "item"]
    located["peers"] = located.groupby(alike, dropna=False, observed=True).ngroup()
    images = study.kind == "images" and form in ("item", "options")
    background = np.concatenate([pixel_background(one) for one in conditions.values()]) if images else 0.0
    return Questions(form, starts, sum(sizes), np.concatenate(padded), owners, along, background), located


def _form(study: Study, rows: pd.DataFrame, conditions: list[Condition]) -> Form:
    given = {name for name in ("item", "trial", "options", "x") if name in rows and rows[name].notna().any()}
    if len(given) > 1 and given != {"item", "x"}:
        raise Unfittable(
            f"the human data mix responses by {' and by '.join(sorted(given))}, and a fit has one likelihood. "
            "Choose one kind with human.keep or human.drop."
        )
    if "trial" in given:
        return "trial"
    if "options" in given:
        return "options"
    stimuli = conditions[0]
    if study.kind == "function" or (
        stimuli.train.targets and stimuli.train.columns[stimuli.train.targets[0]].type == "continuous"
    ):
        return "value"
    answers = np.concatenate([asks_for_answer(one) for one in conditions])
    if answers.any() != answers.all():
        raise Unfittable("some test items have a label or a target's value and others have none. A fit takes one kind.")
    return "label" if answers.any() else "item"


def _levels(train: Objects) -> int:
    target = train.columns[train.targets[0]] if train.targets else None
    if (target is None and not train.categories) or (target and target.type == "continuous"):
        raise Unfittable("responses on trials need training objects with a label, or a target column that has levels")
    return len(target.levels) or 2 if target else len(train.categories)


def _trials(stimuli: Condition, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    trial = rows["trial"].to_numpy(int)
    trials, stimulus = np.unique(trial, return_inverse=True)
    targets = stimuli.train.values[:, stimuli.train.targets[0]] if stimuli.train.targets else stimuli.train.labels
    assert targets is not None
    objects = np.array(
        [f"{one.tobytes().hex()} {target}" for one, target in zip(stimuli.train.values, targets, strict=True)]
    )
    defaults = {"group": "all", "block": trial + 1}
    described = rows.assign(
        **{name: value for name, value in defaults.items() if name not in rows},
        stimulus=stimulus,
        object=objects[trial],
        target=np.where(targets >= 0, targets, np.nan)[trial],
    )
    return described, trials[:, None] + len(stimuli.train) * np.arange(_levels(stimuli.train))


def _options(stimuli: Condition, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    offers = [tuple(map(stimuli.test_names.index, options)) for options in rows["options"]]
    numbers = {offer: number for number, offer in enumerate(dict.fromkeys(offers))}
    places = np.full((len(numbers), max(map(len, numbers))), ABSENT)
    for offer, number in numbers.items():
        places[number, : len(offer)] = offer
    return rows.assign(stimulus=[numbers[offer] for offer in offers], item=rows["options"].map(" | ".join)), places


def _items(stimuli: Condition, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Every test item is a stimulus, asked or not, since the Luce rule sums over them all."""
    stimulus = pd.Index(stimuli.test_names).get_indexer(rows["item"])
    return rows.assign(stimulus=stimulus), np.arange(len(stimuli.test_names))[:, None]


def _values(stimuli: Condition, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    if "x" not in rows:
        described, places = _items(stimuli, rows)
        return described, np.column_stack([places, places, np.zeros(len(places))])
    where = f"condition {rows['condition'].iloc[0]!r}"
    if stimuli.test is None or stimuli.test.values.shape[1] != 2:
        raise Unfittable(f"{where}: responses at an x of their own need test items with one input")
    inputs, names = stimuli.test.values[:, 0], np.array(stimuli.test_names, object)
    x = rows["x"].astype(float)
    if x.isna().any():
        x = x.fillna(rows["item"].map(dict(zip(names, inputs, strict=True))).astype(float))
    asked, stimulus = np.unique(x.to_numpy(), return_inverse=True)
    if asked[0] < inputs.min() or asked[-1] > inputs.max():
        raise Unfittable(
            f"{where}: people responded at x from {asked[0]:g} to {asked[-1]:g}, "
            f"but the test items reach only from {inputs.min():g} to {inputs.max():g}"
        )
    order = np.argsort(inputs, kind="stable")
    rank = np.interp(asked, inputs[order], np.arange(len(order)))
    below, above, nearest = (order[whole(rank).astype(int)] for whole in (np.floor, np.ceil, np.round))
    described = rows.assign(stimulus=stimulus, x=x, item=names[nearest][stimulus])
    return described, np.column_stack([below, above, rank % 1])
