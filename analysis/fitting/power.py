"""Power: how often a coefficient's 95% interval excludes zero, over simulated experiments with a known effect.

A person's fit depends on nothing but their own responses. So one *pool* of simulated people is fitted, and each
experiment draws its participants from it: a member is taken with the probability that makes the true parameters follow
that participant's place in the population. Real groups may have been given different trials, so a participant is drawn
only from the members who stand in for their own group. Every experiment gets the regression that a fit would give it.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, softmax
from scipy.stats import binomtest

from thali.analysis.fitting.coefficients import design_for
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.estimates import QUANTILES
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import spread_points
from thali.analysis.fitting.predictors import Block, RegressionDesign
from thali.analysis.fitting.regression import regress
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.fitting.stand_ins import MADE_UP_LEVELS
from thali.analysis.fitting.within import occasions_of

EFFECTIVE_DRAWS, DRAWS_A_PERSON = 300, 500  # in each experiment


class _Planted(NamedTuple):
    block: Block
    place: int  # among the block's coefficients
    effect: float

    def coefficients(self, design: RegressionDesign, spread: float) -> np.ndarray:
        found = np.zeros(design.means.shape[2])
        found[self.block.coefficients.start + self.place] = self.effect * spread
        return found


def _planted(design: RegressionDesign, search: Search) -> Iterator[_Planted]:
    """Each effect on each coefficient in turn. With no effect, the same experiments serve them all."""
    assert search.power
    for effect, block in itertools.product(search.power.effects, design.blocks):
        yield from (_Planted(block, place, effect) for place in range(1, len(block.formula.names)))


def _spreads(design: RegressionDesign, search: Search) -> np.ndarray:
    """Of like people, in the design's turned dimensions. A person's conditions are equally correlated."""
    assert search.power
    variances, correlation = np.empty(len(design.strata)), search.power.correlation
    for block in design.blocks:
        variances[block.axes] = 1 - correlation
        variances[block.axes[0]] += len(block.axes) * correlation
    return search.spread * np.sqrt(variances)


def _pool_spreads(design: RegressionDesign, search: Search) -> np.ndarray:
    """Wide enough for every population that is drawn from the pool."""
    shifts = [design.means @ own.coefficients(design, search.spread) for own in _planted(design, search)]
    return np.sqrt(_spreads(design, search) ** 2 + np.square(shifts).mean(1).max(0))


def true_ranks(search: Search, candidate: Candidate, table: pd.DataFrame) -> np.ndarray:
    """For each simulated person, the share of each dimension's prior that lies below their true value."""
    ranks = spread_points(search.participants, candidate.space.dimensions, search.stream("truth", candidate.identity))
    if not (search.power and candidate.predictors):
        return ranks if search.spread == 1 else ndtr(search.spread * ndtri(ranks))
    design, people = design_for(candidate, search, table)
    in_order = np.argsort(_real_groups(people).reindex(range(len(ranks)), fill_value=-1).to_numpy(), kind="stable")
    ranks[in_order] = ranks.copy()  # any stretch of the points is even, so each group's are
    return ndtr(_pool_spreads(design, search) * ndtri(ranks) @ design.rotation.T)


def _real_groups(people: pd.DataFrame) -> pd.Series:
    """A number for each combination of the groups that the study itself has."""
    groups = people.select_dtypes("category")
    names = [name for name in groups if list(groups[name].cat.categories) != MADE_UP_LEVELS]
    return people.groupby(names, observed=True).ngroup() if names else pd.Series(0, people.index)


def experiment_design(
    search: Search, candidate: Candidate, table: pd.DataFrame, size: int
) -> tuple[RegressionDesign, np.ndarray]:
    """So many participants, with covariates in the study's proportions; and which of the pool may stand for each."""
    people = design_for(candidate, search, table)[1]
    groups_first = sorted(people, key=lambda name: people[name].dtype != "category")
    ordered = people.sort_values(groups_first, kind="stable") if groups_first else people
    chosen = ordered.iloc[((np.arange(size) + 0.5) * len(ordered) / size).astype(int)]
    groups = _real_groups(people)
    pool = groups.reindex(range(search.participants), fill_value=-1).to_numpy()
    design = RegressionDesign(candidate, chosen, occasions_of(table, search.within)[0])
    return design, groups[chosen.index].to_numpy()[:, None] == pool


def power_table(search: Search, candidate: Candidate, table: pd.DataFrame, fits: Sequence[Fit | None]) -> pd.DataFrame:
    assert search.power
    whole = design_for(candidate, search, table)[0]
    fitted = [fit is not None for fit in fits]
    truths = ndtri(true_ranks(search, candidate, table).clip(1e-15, 1 - 1e-15))[fitted]
    truths, draws = truths @ whole.rotation, [fit.z[:DRAWS_A_PERSON] for fit in fits if fit]
    estimates, rows = np.array([z.mean(0) for z in draws]) @ whole.rotation, []
    explaining = np.column_stack([np.ones(len(truths)), truths])
    errors = estimates - explaining @ np.linalg.lstsq(explaining, estimates)[0]
    from_pool = 0.5 * ((truths / _pool_spreads(whole, search)) ** 2).sum(1)
    for size in search.power.sizes:
        (design, alike), found = experiment_design(search, candidate, table, size), dict[bytes, np.ndarray]()
        if not alike[:, fitted].any(1).all():
            raise Unfittable(
                f"in some group, no simulated participant has a fit by {candidate.name}. Repeat the command."
            )
        for planted in _planted(design, search):
            coefficients = planted.coefficients(design, search.spread)
            gaps = (truths - (design.means @ coefficients)[:, None]) / _spreads(design, search)
            chances = softmax(np.where(alike[:, fitted], from_pool - 0.5 * (gaps**2).sum(2), -np.inf), axis=1)
            if (name := (coefficients + 0.0).tobytes()) not in found:
                rng = search.stream("power", candidate.identity, str(size))
                found[name] = _detections(design, draws, chances, search.power.experiments, rng)
            column = planted.block.coefficients.start + planted.place
            rows.append(
                {
                    "parameter": planted.block.parameter,
                    "term": planted.block.formula.names[planted.place],
                    "effect": planted.effect,
                    "participants": size,
                    "experiments": search.power.experiments,
                    **_share(found[name][:, column], _pool_error(design, column, chances, estimates, errors)),
                    **_in_own_units(candidate, planted, search.spread),
                }
            )
    return pd.DataFrame(rows)


def _detections(
    design: RegressionDesign,
    draws: Sequence[np.ndarray],
    chances: np.ndarray,
    experiments: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(experiments, coefficients): whether the interval excludes zero. `chances` is (participants, pool)."""
    found, summed = [], chances.cumsum(1)[:, :-1]
    for _ in range(experiments):
        members = (rng.random((len(summed), 1)) > summed).sum(1)
        regression = regress(design, [draws[member] for member in members], rng, EFFECTIVE_DRAWS)
        low, high = np.quantile(np.hstack(list(map(regression.coefficients, design.blocks))), QUANTILES[1:], axis=0)
        found.append((low > 0) | (high < 0))
    return np.array(found)


def _pool_error(
    design: RegressionDesign, column: int, chances: np.ndarray, estimates: np.ndarray, errors: np.ndarray
) -> float:
    """How far another pool would move the coefficient, in standard errors of one experiment.

    It is worked out for the least-squares coefficient of people's posterior means, by the delta method. The pool's
    true values are spread evenly, so only the `errors` that they leave unexplained would differ in another.
    """
    people, dimensions, _ = design.means.shape
    contrast = np.linalg.pinv(design.means.reshape(people * dimensions, -1))[column].reshape(people, dimensions)
    terms = contrast @ estimates.T
    terms -= (chances * terms).sum(1, keepdims=True)
    return float(np.sqrt(((chances * (contrast @ errors.T)).sum(0) ** 2).sum() / (chances * terms**2).sum()))


def _share(detected: np.ndarray, pool_error: float) -> dict[str, float]:
    """Wilson's interval, widened on the probit scale by the pool's error."""
    hits, count = int(detected.sum()), len(detected)
    ends = ndtri(np.array(binomtest(hits, count).proportion_ci(method="wilson")))
    middle = ndtri((hits + 0.5) / (count + 1))
    low, high = ndtr(middle + np.array([-1, 1]) * np.hypot(ends - middle, ndtri(QUANTILES[2]) * pool_error))
    return {"power": hits / count, "low": low, "high": high}


def _in_own_units(candidate: Candidate, planted: _Planted, spread: float) -> dict[str, float]:
    """The typical values that are half the effect below and above the middle of the prior."""
    space = candidate.undivided.space
    z = np.zeros((2, space.dimensions))
    z[:, space.axis_of[planted.block.parameter]] = np.array([-0.5, 0.5]) * planted.effect * spread
    return dict(zip(("from_value", "to_value"), space.values(space.unit(z))[planted.block.parameter], strict=True))
