"""Covariates as the columns of a regression, and which of those columns bear on which of a model's parameters.

Every column is centred. So a term is its effect at the mean of the numbers and on average over the other groups, with
or without interactions. A level's coefficient is its difference from the first level. Under the prior each such
difference, and the effect of one standard deviation of a number, is Normal(0, 1) in z, whichever level is the first.
"""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.space import key_of
from thali.core.study import BETWEEN

INTERCEPT = "(intercept)"
SPARE_PEOPLE = 2  # beyond one for each coefficient, so that the spread can be told too


def factors_of(term: str) -> list[str]:
    return [name.strip() for name in re.split("[:*]", term)]


def varied_by(candidate: Candidate, name: str, factors: Sequence[str]) -> list[str]:
    """Those of the factors on which this parameter depends."""
    terms = candidate.predictors.get(key_of(name), ())
    return [factor for factor in factors if any(factor in factors_of(term) for term in terms)]


def with_lower_terms(terms: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """An interaction brings the terms that it is made of. Main effects come first."""
    found: dict[frozenset[str], str] = {}
    for names in terms:
        for size in range(1, len(names) + 1):
            for part in itertools.combinations(dict.fromkeys(names), size):
                found.setdefault(frozenset(part), ":".join(part))
    return tuple(found[part] for part in sorted(found, key=len))


def covariates_in(table: pd.DataFrame, start: str) -> pd.DataFrame:
    """The columns of one kind, BETWEEN or WITHIN, by their own names."""
    return table[[name for name in table if name.startswith(start)]].rename(columns=lambda name: name[len(start) :])


def by_person(table: pd.DataFrame) -> pd.DataFrame:
    """Each person's covariates, in the order in which the people first appear."""
    firsts = table.drop_duplicates("participant") if "participant" in table else table[:1]
    return covariates_in(firsts, BETWEEN).reset_index(drop=True)


@dataclass(frozen=True)
class Covariate:
    name: str
    levels: tuple[str, ...] = ()  # a number has none
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, name: str, values: pd.Series) -> "Covariate":
        if values.nunique() < 2:
            raise Unfittable(f"{name} is the same for all who were fitted, so nothing can depend on it")
        if values.dtype == "category":
            return cls(name, tuple(values.cat.remove_unused_categories().cat.categories))
        return cls(name, (), float(values.mean()), float(values.std(ddof=0)))

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{level}]" for level in self.levels[1:]] or [self.name]

    @property
    def prior(self) -> np.ndarray:
        """The covariance of its coefficients."""
        return (np.eye(len(self.names)) + 1) / 2

    def columns(self, values: Collection[object]) -> np.ndarray:
        """None stands for the average."""
        given = pd.Series(list(values), dtype=object)
        if self.levels:
            found = (given.to_numpy()[:, None] == np.array(self.levels[1:], object)) - 1 / len(self.levels)
        else:
            found = (given.astype(float).to_numpy()[:, None] - self.centre) / self.scale
        return np.where(given.isna().to_numpy()[:, None], 0.0, found)


class Formula(NamedTuple):
    """The terms of one config key. The first is the intercept, which has no covariates."""

    terms: Sequence[Sequence[Covariate]]

    @property
    def covariates(self) -> list[Covariate]:
        return [term[0] for term in self.terms if len(term) == 1]

    @property
    def names(self) -> list[str]:
        parts = (itertools.product(*(own.names for own in term)) for term in self.terms)
        return [":".join(names) or INTERCEPT for own in parts for names in own]

    @property
    def units(self) -> np.ndarray:
        """For each coefficient, the product of its numbers' standard deviations."""
        each = ([np.full(len(own.names), own.scale) for own in term] for term in self.terms)
        return np.concatenate([_product(scales)[0] for scales in each])

    @property
    def prior(self) -> np.ndarray:
        return block_diag(*(_product(own.prior for own in term) for term in self.terms))

    def columns(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, coefficients). A covariate that `rows` lacks is at its average."""
        return np.hstack([_term_columns(term, rows) for term in self.terms])


def _product(parts: Iterable[np.ndarray]) -> np.ndarray:
    found = np.ones((1, 1))
    for part in parts:
        found = np.kron(found, part)
    return found


def _term_columns(term: Sequence[Covariate], rows: pd.DataFrame) -> np.ndarray:
    found = np.ones((len(rows), 1))
    for own in term:
        coded = own.columns(rows[own.name] if own.name in rows else [None] * len(rows))
        found = (found[:, :, None] * coded[:, None]).reshape(len(rows), -1)
    return found


class Block(NamedTuple):
    """One dimension of the undivided parameters, with its copies for the conditions within a person."""

    parameter: str
    axes: list[int]  # of the candidate's space
    formula: Formula
    coefficients: slice


class RegressionDesign:
    """People's z, turned by `rotation`, are independent normals about `means` @ coefficients.

    The turn separates a person's mean over their conditions from each kind of difference among them. Those *strata*
    each have a spread of their own, as they have an error term of their own in an analysis of variance.
    """

    def __init__(self, candidate: Candidate, people: pd.DataFrame, occasions: pd.DataFrame) -> None:
        """`people` has a row for each, with no gaps in its covariates. `occasions` is from `within.occasions_of`."""
        dimensions = candidate.space.dimensions
        self.blocks: list[Block] = []
        self.rotation, self.strata = np.zeros((dimensions, dimensions)), np.zeros(dimensions, int)
        means, used, strata = [], 0, 0
        for parameter, copies in _copies_by_parameter(candidate).items():
            terms = list(map(factors_of, candidate.predictors.get(key_of(parameter), ())))
            varied = varied_by(candidate, parameter, list(occasions))
            own = occasions.iloc[list(copies.values())][varied] if varied else pd.DataFrame(index=[0])
            rows = people.merge(own, how="cross") if len(people.columns) + len(varied) else people
            formula = Formula([(), *([Covariate.of(name, rows[name]) for name in term] for term in terms)])
            columns, axes = formula.columns(rows), list(copies)
            _require_estimable(parameter, formula, columns, len(people), varied)
            self.rotation[np.ix_(axes, axes)], kinds = _strata(formula, own)
            self.strata[axes], strata = strata + kinds, strata + kinds.max() + 1
            self.blocks.append(Block(parameter, axes, formula, slice(used, used := used + columns.shape[1])))
            means.append(np.zeros((len(people), dimensions, columns.shape[1])))
            means[-1][:, axes] = columns.reshape(len(people), len(axes), -1)
        self.means = self.rotation.T @ np.concatenate(means, 2)  # (people, dimensions, coefficients)
        self.prior_factor = np.linalg.cholesky(block_diag(*(block.formula.prior for block in self.blocks)))


def between_people(candidate: Candidate, occasions: Collection[str]) -> list[str]:
    """The covariates of which this model needs one value a person."""
    names = (name for terms in candidate.predictors.values() for term in terms for name in factors_of(term))
    return [name for name in dict.fromkeys(names) if name not in occasions]


def _copies_by_parameter(candidate: Candidate) -> Mapping[str, Mapping[int, int]]:
    """For each, the axes of its copies, each with an occasion in which it holds. A simplex's last share has no axis."""
    found: dict[str, dict[int, int]] = {}
    firsts = {axis: name for name, axis in reversed(candidate.space.axis_of.items())}
    for axis, name in sorted(firsts.items()):
        copy = candidate.copies.get(name)
        found.setdefault(copy.of if copy else name, {})[axis] = copy.occasions[0] if copy else 0
    return found


def _strata(formula: Formula, occasions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis over the occasions, and each vector's stratum: the mean, each term in turn, and the rest."""
    inside = [_term_columns(term, occasions) for term in formula.terms if all(own.name in occasions for own in term)]
    basis, strata = np.empty((len(occasions), 0)), list[int]()
    for number, columns in enumerate([*inside, np.eye(len(occasions))]):
        vectors, sizes, _ = np.linalg.svd(columns - basis @ (basis.T @ columns), full_matrices=False)
        basis = np.hstack([basis, vectors[:, sizes > 1e-9]])
        strata += [number] * (basis.shape[1] - len(strata))
    return basis, pd.factorize(np.array(strata))[0]


def _require_estimable(parameter: str, formula: Formula, columns: np.ndarray, people: int, varied: list[str]) -> None:
    between = Formula([term for term in formula.terms if not any(own.name in varied for own in term)])
    if people < (needed := len(between.names) + SPARE_PEOPLE):
        raise Unfittable(f"the predictors of {parameter} need {needed:,} participants or more, and there are {people}")
    if np.linalg.matrix_rank(columns) < columns.shape[1]:
        first = next(n for n in range(columns.shape[1]) if np.linalg.matrix_rank(columns[:, : n + 1]) <= n)
        raise Unfittable(
            f"for {parameter}, the term {formula.names[first]} can't be told from the terms before it. Either one "
            "covariate follows from the others, or nobody has some combination of their levels."
        )
