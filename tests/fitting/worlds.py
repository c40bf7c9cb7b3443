"""Responses and models made directly from arrays, with no store."""

from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.questions import locate
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import arrange
from thali.analysis.fitting.search import Candidate, Point, Scale, Search
from thali.analysis.fitting.surface import Surface
from thali.analysis.inputs import Column, Stimuli, StudyView

BINARY, REAL = Column("y", "binary", ("0", "1")), Column("y", "continuous")
CHOICE, CONTINUOUS = Scale("choice"), Scale("continuous", -10, 10)


def items(count, kind="images"):
    """A study whose one condition has so many test items, which for a function lie from −1 to 1."""
    names = tuple(map(str, range(count)))
    if kind == "images":
        return StudyView("toy", {"a": Stimuli(np.zeros((1, 1, 1)), ("t",), np.zeros((count, 1, 1)), names)})
    test = np.column_stack([np.linspace(-1, 1, count), np.full(count, np.nan)])
    return StudyView("toy", {"a": Stimuli(test[:1], ("t",), test, names, (REAL, REAL), (1,))}, kind=kind)


def trials(count):
    train = (np.arange(count) % 2)[:, None].astype(float)
    return StudyView("toy", {"a": Stimuli(train, ("",) * count, columns=(BINARY,), targets=(0,))}, kind="table")


def asked(study, people, scale, responses=0.0, **search):
    """Everybody answers every item, or every trial."""
    stimuli = study.conditions["a"]
    column, each = ("item", stimuli.test_names) if stimuli.test_names else ("trial", range(len(stimuli.train)))
    table = pd.DataFrame(
        [(f"p{p}", "a", one) for p in range(people) for one in each], columns=["participant", "condition", column]
    )
    return arranged(study, table.assign(response=responses), scale, **search)


def arranged(study, table, scale, **search):
    return arrange(*locate(study, table), Search((), scale, **search))


def answered(responses, given):
    return replace(responses, rows=responses.rows._replace(response=np.asarray(given, float)))


def responder(responses, outputs, bounds=None, points=9, exact=True, **parameters):
    """`outputs` is a vector, or a function of `model.x` within `bounds`. Keywords are response parameters."""
    given = {f"response.{name}": value for name, value in parameters.items()}
    values = [{"model.x": x} for x in bounds.values(np.linspace(0, 1, points))] if bounds else [{}]
    candidate = Candidate(
        "toy",
        {"model.x": bounds} if bounds else {},
        {key: value for key, value in given.items() if isinstance(value, Bounds)},
        {key: value for key, value in given.items() if not isinstance(value, Bounds)},
        exact=exact,
        points=tuple(Point(cell, "design", own) for cell, own in enumerate(values)),
    )
    stored = {
        cell: outputs(own["model.x"]) if bounds else np.asarray(outputs, float) for cell, own in enumerate(values)
    }
    return Responder.across(candidate, ("design",), stored, responses)


def forecasts(log_odds):
    return -np.logaddexp(0, np.concatenate([log_odds, -log_odds]))


def simulated(model, blank, truths, rng):
    """A row of `truths` for each person, in the unit cube."""
    people = zip(blank.rows.by_person(), truths, strict=True)
    return answered(
        blank, np.concatenate([Surface(model, rows).simulate(unit[None], rng)[:, 0] for rows, unit in people])
    )
