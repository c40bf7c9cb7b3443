"""People's responses, ready to be scored: checked against a scale, weighted, and dealt into folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.scale import Scale, choose_scale
from thali.analysis.fitting.search import Search
from thali.analysis.fitting.within import occasions_of

STATED_SESSION = "stated_session"  # the column of the data's own names for sessions
HELD_TOGETHER = {
    "past": [],
    "session": ["condition", "session"],
    "response": [],
    "block": ["condition", "block"],
    "condition": ["condition"],
}


class Rows(NamedTuple):
    """One entry a response."""

    row: np.ndarray  # in Responses.table
    person: np.ndarray
    stimulus: np.ndarray
    response: np.ndarray
    se: np.ndarray
    weight: np.ndarray  # 0 where it is not counted
    fold: np.ndarray  # -1 where responses are predicted from the past
    curve: np.ndarray  # the points of one curve share this number; any other response has its own
    session: np.ndarray  # the responses of one run of a learner share this number
    panel: np.ndarray  # in Responses.panels
    answer: np.ndarray  # a trial's true level, or NaN
    occasion: np.ndarray  # of the conditions within a person

    def take(self, chosen: np.ndarray) -> "Rows":
        return Rows(*(column[chosen] for column in self))

    def by_person(self) -> list["Rows"]:
        order = np.argsort(self.person, kind="stable")
        return [self.take(own) for own in np.split(order, np.flatnonzero(np.diff(self.person[order])) + 1)]


@dataclass(frozen=True, eq=False)
class Responses:
    questions: Questions
    scale: Scale
    table: pd.DataFrame
    people: list[str | None]  # published means are one person with no name
    rows: Rows
    panels: pd.DataFrame  # the blocks of groups, or the items of conditions, over which pictures average

    @cached_property
    def counted(self) -> Rows:
        return self.rows.take(self.rows.weight > 0)


def arrange(questions: Questions, table: pd.DataFrame, search: Search) -> Responses:
    """`table` is as `locate` gives it. The points of a curve are not independent, so together they weigh 1."""
    means = "mean" in table
    counted = _counted(table)
    if not means:
        scored = table["participant"].isin(table["participant"][counted]).to_numpy()
        table, counted = table[scored].reset_index(drop=True), counted[scored]
    person, names = (np.zeros(len(table), int), [None]) if means else pd.factorize(table["participant"])
    together, trials = HELD_TOGETHER[search.hold_out], questions.form == "trial"
    if search.hold_out == "past" and not trials:
        raise Unfittable("fit.hold_out=past needs responses to trials of learning, and these are to test items")
    table = table.assign(**{STATED_SESSION: table.get("session"), "session": _sessions(table, person, trials)})
    if any(column not in table for column in together):
        raise Unfittable(f"fit.hold_out={search.hold_out} needs human data with blocks")
    row = np.arange(len(table))
    keys = [person, *(table[column] for column in together)]
    unit = table.groupby(keys, dropna=False, observed=True, sort=False).ngroup().to_numpy() if together else row
    curve = unit if questions.form == "value" and search.hold_out == "condition" else row
    panels = table.groupby(
        ["group", "block"] if trials else ["condition", "item"], dropna=False, observed=True, sort=trials
    )
    answered = trials and table["target"].notna().all()
    rows = Rows(
        row=row,
        person=person,
        stimulus=table["stimulus"].to_numpy(),
        response=table["mean" if means else "response"].to_numpy(float),
        se=table["se"].fillna(0).to_numpy(float) if "se" in table else np.zeros(len(table)),
        weight=counted / np.maximum(np.bincount(curve, counted), 1)[curve],
        fold=_deal(person, unit, counted, search),
        curve=curve,
        session=table["session"].to_numpy(),
        panel=panels.ngroup().to_numpy(),
        answer=table["target"].to_numpy(float) if answered else np.full(len(table), np.nan),
        occasion=occasions_of(table, search.within)[1],
    )
    return Responses(questions, search.scale, table, list(names), rows, panels.size().index.to_frame(index=False))


def _sessions(table: pd.DataFrame, person: np.ndarray, trials: bool) -> np.ndarray:
    """A person learns each condition once, unless they were given its trials more than once."""
    keys = [person, table["condition"], *([table["session"]] if trials and "session" in table else [])]
    if trials:
        keys.append(table.groupby([*keys, table["trial"]], dropna=False, observed=True).cumcount())
    return table.groupby(keys, dropna=False, observed=True, sort=False).ngroup().to_numpy()


def _counted(table: pd.DataFrame) -> np.ndarray:
    counted = table["counted"].to_numpy(bool) if "counted" in table else np.ones(len(table), bool)
    if not counted.any():
        raise Unfittable("none of the human responses is counted, so there is nothing to fit")
    return counted


def _deal(person: np.ndarray, unit: np.ndarray, counted: np.ndarray, search: Search) -> np.ndarray:
    """Each person's units go round the folds in random order, whoever else is fitted."""
    if search.hold_out == "past":
        return np.full(len(unit), -1)
    units, first = np.unique(unit[counted], return_index=True)
    fold = np.zeros(unit.max() + 1, int)
    for own in pd.Series(units).groupby(person[counted][first]).indices.values():
        fold[units[own]] = np.random.default_rng([search.seed, search.folds]).permutation(len(own)) % search.folds
    return fold[unit]


def usual_hold_out(questions: Questions, table: pd.DataFrame) -> str:
    if questions.form == "trial":
        return "past"
    if questions.form != "value" or "participant" not in table:
        return "response"
    several = table.groupby("participant", observed=True)["condition"].nunique().median() > 1
    return "condition" if several or "x" in table else "response"


def scale_of(questions: Questions, table: pd.DataFrame, likelihood: str | None, ends: list[float] | None) -> Scale:
    """From the responses that are counted."""
    table, means = table[_counted(table)], "mean" in table
    given = table["mean" if means else "response"].to_numpy(float)
    return choose_scale(questions, given, table["stimulus"].to_numpy(), means, likelihood, ends)
