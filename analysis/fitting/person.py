"""One person's responses with just the questions that they need, so that nobody else's data decide their fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from thali.analysis.fitting.questions import ABSENT, Questions
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.signals import standardises


@dataclass(frozen=True, eq=False)
class Person:
    """The whole group is fitted as one such person, whose folds are its people."""

    questions: Questions
    rows: Rows  # their folds, sessions, curves and panels are numbered from 0, in order of appearance
    stimuli: np.ndarray  # each stimulus's number among the whole study's
    everywhere: bool = False  # the response rule needs every condition, seen or not

    @cached_property
    def counted(self) -> "Person":
        return self if self.rows.weight.all() else self.take(self.rows.weight > 0)

    @property
    def folds(self) -> int:
        """0 where responses are predicted from the past."""
        return int(self.rows.fold.max()) + 1

    def take(self, chosen: np.ndarray) -> "Person":
        narrowed = narrow(self.questions, self.rows.take(chosen), self.everywhere)
        return replace(narrowed, stimuli=self.stimuli[narrowed.stimuli])

    def content(self) -> list[object]:
        """All that decides a fit, apart from the conditions' objects and the occasions. It has no names."""
        q, rows = self.questions, self.rows._replace(row=self.rows.weight, person=self.rows.weight)
        return [q.form, q.size, q.places, q.conditions, q.along, *(own for own in rows if own is not rows.occasion)]


def people_of(responses: Responses) -> list[Person]:
    """Trials come session by session, in the order in which they were given."""
    questions, rows = responses.questions, responses.rows
    if questions.form == "trial":
        rows = rows.take(np.lexsort((rows.stimulus, rows.session)))
    everywhere = standardises(questions, responses.scale)
    return [narrow(questions, own, everywhere) for own in rows.by_person()]


def everybody(responses: Responses) -> Person:
    rows = responses.counted
    rows = rows.take(np.lexsort((rows.stimulus, rows.session, rows.person)))
    everywhere = standardises(responses.questions, responses.scale)
    return narrow(responses.questions, rows._replace(fold=rows.person), everywhere)


def narrow(questions: Questions, rows: Rows, everywhere: bool) -> Person:
    conditions = np.arange(len(questions.starts)) if everywhere else pd.unique(questions.conditions[rows.stimulus])
    if questions.form == "item":  # the Luce rule sums over items that were not asked about, too
        stimuli = np.concatenate([np.flatnonzero(questions.conditions == number) for number in conditions])
        stimulus = pd.Index(stimuli).get_indexer(rows.stimulus)
    elif questions.form == "trial":  # two sessions may have the same trials, and are two runs of a learner
        stimulus, stimuli = np.arange(len(rows.stimulus)), rows.stimulus
    else:
        stimulus, stimuli = pd.factorize(rows.stimulus)
    names, spans = list(questions.starts), list(questions.spans.values())
    kept = np.concatenate([np.arange(spans[number].start, spans[number].stop) for number in conditions])
    starts = np.cumsum([0, *(spans[number].stop - spans[number].start for number in conditions)])
    owners = pd.Index(conditions).get_indexer(questions.conditions[stimuli])
    shifts = starts[:-1] - [spans[number].start for number in conditions]
    places = questions.places[stimuli][:, questions.offered[stimuli].any(0)]
    own = Questions(
        questions.form,
        {names[number]: int(start) for number, start in zip(conditions, starts, strict=False)},
        len(kept),
        np.where(places == ABSENT, ABSENT, places + shifts[owners, None]),
        owners,
        None if questions.along is None else questions.along[stimuli],
        questions.background[kept] if isinstance(questions.background, np.ndarray) else 0.0,
    )
    numbered = {name: pd.factorize(getattr(rows, name))[0] for name in ("fold", "session", "curve", "panel")}
    numbered["fold"] = np.where(rows.fold < 0, -1, numbered["fold"])
    return Person(own, rows._replace(stimulus=stimulus, **numbered), stimuli, everywhere)
