"""Responses and models made directly from arrays, with no store."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import binom

from tests.support.analysis.conditions import condition_of
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.emulation import Emulation
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.fitted import Fits
from thali.analysis.fitting.methods import fit_person
from thali.analysis.fitting.person import everybody, people_of
from thali.analysis.fitting.questions import locate
from thali.analysis.fitting.responses import arrange
from thali.analysis.fitting.results import fit_tables
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import EMULATED, EXACT, Candidate, Point, Search
from thali.analysis.fitting.surface import Surface, evaluated
from thali.core.objects import Column
from thali.core.study import Study
from thali.pipeline.fitting.tasks import make_fit

BINARY, REAL = Column("y", "binary", ("0", "1")), Column("y", "continuous")
CHOICE, CONTINUOUS = Scale("choice"), Scale("continuous", -10, 10)


def items(count, kind="images"):
    """A study whose one condition has so many test items, which for a function lie from −1 to 1."""
    names = tuple(map(str, range(count)))
    if kind == "images":
        return Study("toy", {"a": condition_of(np.zeros((1, 1, 1)), ("t",), np.zeros((count, 1, 1)), names)})
    test = np.column_stack([np.linspace(-1, 1, count), np.full(count, np.nan)])
    return Study("toy", {"a": condition_of(test[:1], ("t",), test, names, (REAL, REAL), (1,))}, kind=kind)


def trials(count):
    train = (np.arange(count) % 2)[:, None].astype(float)
    return Study("toy", {"a": condition_of(train, ("",) * count, columns=(BINARY,), targets=(0,))}, kind="table")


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


def candidate(simulated=None, name="toy", method=EXACT, **rule):
    """Keywords are response parameters."""
    given = {f"response.{key}": value for key, value in rule.items()}
    free = {key: value for key, value in given.items() if isinstance(value, Bounds)}
    fixed = {key: value for key, value in given.items() if key not in free}
    return Candidate(name, simulated or {}, free, fixed, method=method, exact=method == EXACT)


@dataclass
class Formula:
    """A deterministic model of one condition. `function` takes a column of values for each parameter."""

    function: object

    def outputs(self, conditions, values, until):
        if not callable(self.function):
            return np.tile(np.asarray(self.function, float), len(conditions))[:, None]
        return self.function(*(column[:, None] for column in values.values())).T


def surfaces(responses, outputs, simulated=None, **rule):
    """Each person's."""
    model, signals = candidate(simulated, **rule), evaluated(Formula(outputs))
    return [Surface(model, responses.scale, person, signals) for person in people_of(responses)]


def fitted(responses, outputs, simulated=None, seed=0, draws=500, **rule):
    """The first person's fit, and their surface."""
    surface = surfaces(responses, outputs, simulated, **rule)[0]
    return fit_person(surface, draws, np.random.default_rng(seed)), surface


def tables_of(responses, *models, seed=0, draws=200, group=True, **search):
    """Each model is a candidate and its outputs. Returns the search too."""
    search = Search(tuple(own for own, _ in models), responses.scale, seed=seed, draws=draws, **search)

    def fit(kind, model, outputs, person):
        try:
            return make_fit(kind, search, model, person, Formula(outputs), np.random.default_rng(seed))
        except Unfittable:
            return None

    fits = {}
    for model, outputs in models:
        people = [fit("person", model, outputs, person) for person in people_of(responses)]
        whole = fit("group", model, outputs, everybody(responses)) if group and len(people) > 1 else None
        fits[model.name] = Fits(people, whole)
    return fit_tables(search, responses, fits, {}, {}), search


def emulation(responses, outputs, bounds, points, exact=False, **rule):
    """Of `model.x`, from `outputs(x)` at each of the points, which are (role, x)."""
    model = candidate({"model.x": bounds}, method=EMULATED, **rule)
    planned = tuple(Point(cell, role, {"model.x": x}) for cell, (role, x) in enumerate(points))
    stored = {point.cell: outputs(point.values["model.x"]) for point in planned}
    return Emulation(replace(model, exact=exact, points=planned), stored, responses)


def forecasts(log_odds):
    return -np.logaddexp(0, np.concatenate([log_odds, -log_odds], -1))


def replicas(surface, unit, rng):
    responder, predicted, rule = surface.predictions(unit)
    return responder.simulate(predicted, rule, rng)


def plausible(covered, chance=0.95):
    """Neither too few nor too many, at one in a thousand."""
    low, high = binom.interval(0.999, len(covered), chance)
    return low <= np.sum(covered) <= high
