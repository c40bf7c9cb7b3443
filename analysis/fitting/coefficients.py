"""What a regression says: coefficients in z, and typical values and their contrasts on the parameters' own scales."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.estimates import QUANTILES
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.predictors import INTERCEPT, Covariate, Formula, RegressionDesign, between_people, by_person
from thali.analysis.fitting.regression import PopulationDraws, regress
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.fitting.space import key_of
from thali.analysis.fitting.within import occasions_of

SPREAD = "(spread)"
POINTS_ALONG_A_NUMBER = 21
Place = Mapping[str, object]  # the values of some covariates. The others are at their average.


class Regressed(NamedTuple):
    weights: Mapping[int, np.ndarray]  # of each person's draws, by their number
    tables: dict[str, pd.DataFrame]


def design_for(
    candidate: Candidate, search: Search, table: pd.DataFrame, fitted: Sequence[bool] | bool = True
) -> tuple[RegressionDesign, pd.DataFrame]:
    """With the covariates of the people that it holds, indexed by their numbers."""
    occasions = occasions_of(table, search.within)[0]
    people = by_person(table)[between_people(candidate, list(occasions))]
    people = people[people.notna().all(axis=1) & np.asarray(fitted)]
    return RegressionDesign(candidate, people, occasions), people


def regressed(candidate: Candidate, search: Search, responses: Responses, fits: Sequence[Fit | None]) -> Regressed:
    """Empty without predictors, and where too few people have a fit. The findings then say so."""
    if not candidate.predictors:
        return Regressed({}, {})
    try:
        design, people = design_for(candidate, search, responses.table, [fit is not None for fit in fits])
    except Unfittable:
        return Regressed({}, {})
    draws = [fit.z for number in people.index if (fit := fits[number])]
    regression = regress(design, draws, search.stream("regression"))
    coefficients = pd.DataFrame(_coefficients(regression)).assign(
        n_participants=len(people), effective_draws=regression.effective_draws
    )
    occasions = occasions_of(responses.table, search.within)[0]
    typical, contrasts = list[dict](), list[dict]()
    for key in candidate.predictors:
        formula = next(block.formula for block in design.blocks if key_of(block.parameter) == key)
        values = _Typical(candidate, regression, key)
        typical += _typical(values, formula, {**people, **occasions})
        contrasts += _contrasts(values, formula)
    tables = {
        "coefficients": coefficients,
        "coefficient_draws": coefficients,
        "typical_values": pd.DataFrame(typical),
        "parameter_contrasts": pd.DataFrame(contrasts),
    }
    return Regressed({number: regression.weights(place) for place, number in enumerate(people.index)}, tables)


def _interval(draws: np.ndarray, name: str = "") -> dict[str, float]:
    columns = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "low", "high")
    return dict(zip(columns, np.quantile(draws, QUANTILES), strict=True))


def _coefficients(regression: PopulationDraws) -> Iterator[dict]:
    for block in (block for block in regression.design.blocks if block.formula.covariates):
        spread, formula = regression.spread(block), block.formula
        for term, draws, unit in zip(formula.names, regression.coefficients(block).T, formula.units, strict=True):
            row = {"parameter": block.parameter, "term": term, **_interval(draws / unit), "values": draws / unit}
            size = {"probability_positive": (draws > 0).mean(), **_interval(draws / spread, "effect_size")}
            yield row if term == INTERCEPT else row | size
        yield {"parameter": block.parameter, "term": SPREAD, **_interval(spread), "values": spread}


class _Typical:
    """Draws of one key's values for the median person with some covariates, by the names of its parameters."""

    def __init__(self, candidate: Candidate, regression: PopulationDraws, key: str) -> None:
        self._space, self._regression, self._key = candidate.undivided.space, regression, key

    def __call__(self, place: Place) -> dict[str, np.ndarray]:
        space, regression = self._space, self._regression
        z, row = np.zeros((len(regression.points), space.dimensions)), pd.DataFrame([place], dtype=object)
        for block in (block for block in regression.design.blocks if key_of(block.parameter) == self._key):
            z[:, space.axis_of[block.parameter]] = regression.coefficients(block) @ block.formula.columns(row)[0]
        return {name: own for name, own in space.values(space.unit(z)).items() if key_of(name) == self._key}


def _compared(covariate: Covariate) -> Sequence[object]:
    """A number is taken at one standard deviation to either side of its mean."""
    return covariate.levels or [float(f"{covariate.centre + side * covariate.scale:.4g}") for side in (-1, 1)]


def _named(place: Place) -> str:
    return ", ".join(f"{name}={value if isinstance(value, str) else f'{value:g}'}" for name, value in place.items())


def _views(formula: Formula) -> Iterator[tuple[Covariate, Place]]:
    """Each covariate by itself, and then at each value of those with which it interacts."""
    for term in formula.terms:
        for varied in term:
            others = [own for own in term if own != varied]
            for values in itertools.product(*map(_compared, others)):
                yield varied, {own.name: value for own, value in zip(others, values, strict=True)}


def _typical(typical: _Typical, formula: Formula, observed: Mapping[str, pd.Series]) -> Iterator[dict]:
    for varied, place in _views(formula):
        seen = observed[varied.name]
        for value in varied.levels or np.linspace(seen.min(), seen.max(), POINTS_ALONG_A_NUMBER):
            where = {"covariate": varied.name, "level" if varied.levels else "x": value, "at": _named(place)}
            for name, draws in typical({**place, varied.name: value}).items():
                yield {"parameter": name, **where, **_interval(draws)}


def _contrasts(typical: _Typical, formula: Formula) -> Iterator[dict]:
    for varied, place in _views(formula):
        found = {value: typical({**place, varied.name: value}) for value in _compared(varied)}
        for before, after in itertools.combinations(found, 2):
            contrast = " − ".join(_named({varied.name: value}) for value in (after, before))
            for name in found[before]:
                first, second = found[after][name], found[before][name]
                ratios = _interval(first / second, "ratio") if min(first.min(), second.min()) > 0 else {}
                yield {
                    "parameter": name,
                    "contrast": f"{contrast} at {_named(place)}" if place else contrast,
                    **_interval(first - second),
                    "probability_positive": (first > second).mean(),
                    **ratios,
                }
