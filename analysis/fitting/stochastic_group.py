"""One setting of a stochastic learner for everybody, each of whom is still one run of it.

The estimated likelihood is too noisy to sample from once it is summed over people, so the posterior of the model's
own parameters is taken as normal in z. At each of their settings, one set of runs serves all response parameters, whose
best values are found by climbing. The height of that *ridge* is regressed on a quadratic, over settings drawn ever
closer around its top. The response parameters' posterior is sampled at the top, and moved along the ridge.
"""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from thali.analysis.fitting.evaluator import Evaluator, Remember, compute
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.group import FEWEST_DRAWS, fittable, for_all
from thali.analysis.fitting.importance import Explorer, spread_points
from thali.analysis.fitting.maximum import climb
from thali.analysis.fitting.methods import effort_for
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.search import Candidate, Scale, Unfittable
from thali.analysis.fitting.stochastic import Learner, Runs
from thali.analysis.fitting.stochastic_fit import best_response, combine_measures
from thali.analysis.fitting.surface import with_and_without

PROBES, MEASURES, AT_ONCE = 8, 4, 8
SEARCHING_SHARE, FINAL_SHARE = 0.125, 0.25  # of the most runs
FEWEST_STAGES, MOST_STAGES, FINAL_STAGES = 3, 9, 2
POINTS_A_TERM = 2.5
LONGEST_STEP, MOST_SHRINKING, MOST_GROWTH = 2.0, 2.5, 1.5  # in one stage, relative to the points' spread
REACH = 4.0  # of a climb, in z


class Quadratic(NamedTuple):
    """Each of several functions, about a centre."""

    slopes: np.ndarray  # (functions, dimensions)
    curvatures: np.ndarray  # (functions, dimensions, dimensions)

    @classmethod
    def through(cls, steps: np.ndarray, heights: np.ndarray) -> "Quadratic":
        """`steps` (points, dimensions) are from the centre, and `heights` are (points, functions)."""
        finite, dimensions = np.isfinite(heights).all(1), steps.shape[1]
        x, pairs = steps[finite], np.triu_indices(dimensions)
        terms = np.column_stack([np.ones(len(x)), x, x[:, pairs[0]] * x[:, pairs[1]]])
        if len(terms) < terms.shape[1]:
            raise Unfittable("the likelihood of the whole group is 0 or undefined at too many settings")
        coefficients = np.linalg.lstsq(terms, heights[finite])[0].T
        curvatures = np.zeros((heights.shape[1], dimensions, dimensions))
        curvatures[:, pairs[0], pairs[1]] = coefficients[:, 1 + dimensions :]
        return cls(coefficients[:, 1 : 1 + dimensions], curvatures + curvatures.swapaxes(1, 2))

    @property
    def bend(self) -> np.ndarray:
        """The negative curvature of their sum, without the directions in which it bends upward."""
        values, vectors = np.linalg.eigh(-self.curvatures.sum(0))
        return vectors * np.maximum(values, 0) @ vectors.T


class _Group:
    """Everybody's sessions, as one learner's. Log likelihoods are (people, settings), and places are in z."""

    def __init__(self, candidate: Candidate, scale: Scale, group: Person, evaluator: Evaluator) -> None:
        rows, self.space = group.rows, candidate.space
        self.learner = Learner(candidate, scale, replace(group, rows=rows._replace(fold=0 * rows.fold - 1)), evaluator)
        self._firsts = np.unique(rows.fold[np.unique(rows.session, return_index=True)[1]], return_index=True)[1]

    def runs(self, z: np.ndarray, share: float, seed: int) -> Runs:
        return self.learner.runs(self.space.unit(z[None])[0], share, seed)

    def by_person(self, by_session: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_session, self._firsts)

    def logs(self, runs: Runs, own: np.ndarray, responses: np.ndarray) -> np.ndarray:
        z = np.hstack([np.tile(own, (len(responses), 1)), responses])
        return self.by_person(self.learner.by_session(runs, self.space.unit(z)))

    def at(self, z: np.ndarray, seed: int) -> np.ndarray:
        own, response = np.split(z, [self.space.model_dimensions])
        return self.logs(self.runs(z, SEARCHING_SHARE, seed), own, response[None])[:, 0]

    def on_ridge(self, z: np.ndarray, share: float, seed: int) -> np.ndarray:
        """The best response parameters, sought from those of z; their log prior; and each person's log likelihood."""
        (own, start), runs = np.split(z, [self.space.model_dimensions]), self.runs(z, share, seed)

        def heights(cube: np.ndarray) -> np.ndarray:
            responses = REACH * (2 * cube - 1)
            return self.logs(runs, own, responses).sum(0) - 0.5 * (responses**2).sum(1)

        best = REACH * (2 * climb(heights, (start / REACH).clip(-1, 1) / 2 + 0.5, 1e-7).unit - 1)
        return np.concatenate([best, [-0.5 * best @ best], self.logs(runs, own, best[None])[:, 0]])

    def across(self, top: np.ndarray, seed: int, draws: int, rng: np.random.Generator, remember: Remember) -> Fit:
        """The response parameters' fit at this setting of the model, with the people as its folds."""
        own, runs = top[: self.space.model_dimensions], cache(partial(self.runs, top, 1, seed))

        def targets(z: np.ndarray) -> np.ndarray:
            logs = np.hstack([self.logs(runs(), own, z[at : at + AT_ONCE]) for at in range(0, len(z), AT_ONCE)])
            return with_and_without(logs, len(logs))

        def evaluate(z: np.ndarray) -> np.ndarray:
            return remember(z, partial(targets, z))

        explorer = Explorer(evaluate, len(top) - len(own), effort_for(len(top) - len(own), FEWEST_DRAWS), rng)
        return Fit.of(explorer.measure(evaluate), draws, 0.0, rng)

    def polished(self, z: np.ndarray, seed: int) -> np.ndarray:
        """z in the unit cube, with the response parameters that are best without a prior; then each session's log."""
        runs = self.runs(z, 1, seed)
        unit = best_response(self.learner, self.space.unit(z[None])[0], runs).unit
        return np.concatenate([unit, self.learner.by_session(runs, unit[None])[:, 0]])

    def measured(self, unit: np.ndarray, seed: int) -> np.ndarray:
        """By session."""
        return self.learner.by_session(self.learner.runs(unit, 1, seed), unit[None])[:, 0]


class _Ridge(NamedTuple):
    top: np.ndarray  # in all dimensions
    tilt: np.ndarray  # (response dimensions, the model's): how the best response parameters move along it
    precision: np.ndarray  # along it
    slopes: np.ndarray  # (people, the model's dimensions)


def fit_group_of_learners(
    candidate: Candidate,
    scale: Scale,
    everybody: Person,
    evaluator: Evaluator,
    draws: int,
    rng: np.random.Generator,
    remember: Remember = compute,
) -> Fit:
    """People whose likelihood is nowhere above 0 are left out, and their scores are NaN."""
    space, group = candidate.space, _Group(candidate, scale, everybody, evaluator)
    probes = space.z(space.unit_at(spread_points(PROBES, space.dimensions, rng)))
    probed = np.column_stack([remember(z, partial(group.at, z, _seed(rng))) for z in probes])
    usable = fittable(probed)
    group = _Group(candidate, scale, everybody.take(usable[everybody.rows.fold]), evaluator)
    ridge = _find_ridge(group, probes[probed[usable].sum(0).argmax()], rng, remember)

    seed = _seed(rng)
    across = group.across(ridge.top, seed, draws, rng, remember)
    best, rough = np.split(remember(ridge.top, partial(group.polished, ridge.top, seed)), [space.dimensions])
    measures = np.column_stack([remember(best, partial(group.measured, best, _seed(rng))) for _ in range(MEASURES)])
    measured, error = combine_measures(measures, independent=group.learner.on_trials)

    dimensions, people = space.model_dimensions, usable.sum()
    covariance, others = np.linalg.inv(ridge.precision), max(people - 1, 1) / people
    slopes = ridge.slopes - ridge.slopes.mean(0)
    shifts = slopes @ covariance / others  # of the model's parameters, owed to each person
    # What it costs a person that the others alone choose the setting, if each has the same curvature.
    scores = across.by_fold - 0.5 * (shifts * slopes).sum(1) + 0.5 * dimensions * np.log(others)
    scores += group.by_person(measured - rough)  # `across` rests on one simulation, whose logs run low
    steps = rng.standard_normal((len(across.z), dimensions)) @ np.linalg.cholesky(covariance).T

    def along(steps: np.ndarray, responses: np.ndarray) -> np.ndarray:
        return np.hstack([ridge.top[:dimensions] + steps, responses + steps @ ridge.tilt.T])

    return Fit(
        z=along(steps, across.z),
        effective_draws=np.nan,
        log_evidence=np.nan,
        log_evidence_error=np.nan,
        by_fold=for_all(scores, usable),
        held_out_error=float(np.hypot(error, across.held_out_error)),
        fold_means=along(-shifts, across.fold_means),
        best=best,
        log_likelihood=float(measured.sum()),
        log_likelihood_error=error,
        simulation_variance=np.zeros(space.dimensions),
    )


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _points(dimensions: int) -> int:
    return max(12, int(POINTS_A_TERM * (dimensions + 1) * (dimensions + 2) / 2))


def _find_ridge(group: _Group, start: np.ndarray, rng: np.random.Generator, remember: Remember) -> _Ridge:
    dimensions, free = group.space.model_dimensions, len(start) - group.space.model_dimensions

    def on_ridge(z: np.ndarray, share: float) -> np.ndarray:
        return remember(z, partial(group.on_ridge, z, share, _seed(rng)))

    centre, response = np.split(start, [dimensions])
    for _ in range(3 if free else 1):  # the runs are guided by the response parameters, so these must settle first
        found = on_ridge(np.concatenate([centre, response]), SEARCHING_SHARE)
        response = found[:free]
    if not dimensions:
        return _Ridge(response, np.empty((free, 0)), np.eye(0), np.empty((len(found) - free - 1, 0)))
    factor, tilt, final = 0.8 * np.eye(dimensions), np.zeros((free, dimensions)), list[tuple[np.ndarray, np.ndarray]]()
    settled = False
    for stage in range(1, MOST_STAGES + FINAL_STAGES + 1):
        share = FINAL_SHARE if settled else SEARCHING_SHARE
        places = centre + rng.standard_normal((_points(dimensions), dimensions)) @ factor.T
        places[:2] = centre  # twice, which shows the noise
        found = np.array([on_ridge(np.concatenate([own, response + tilt @ (own - centre)]), share) for own in places])
        with np.errstate(invalid="ignore"):
            gaps = np.nan_to_num(found[0, free + 1 :] - found[1, free + 1 :], posinf=0, neginf=0)
        noise = max(np.linalg.norm(gaps), abs(gaps.sum())) / np.sqrt(2)
        if settled:
            final.append((places, found))
            places, found = map(np.vstack, zip(*final, strict=True))
        whitening, finite = np.linalg.inv(factor), np.isfinite(found).all(1)
        heights = Quadratic.through((places - centre) @ whitening.T, found[:, free:])
        bend, prior = heights.bend, factor.T @ factor
        step = np.linalg.solve(bend + prior, heights.slopes.sum(0) - factor.T @ centre)
        step *= min(1, LONGEST_STEP / (np.linalg.norm(step) + 1e-300))
        centre = centre + factor @ step
        terms = np.column_stack([np.ones(len(places)), places - centre])
        line = np.linalg.lstsq(terms[finite], found[finite, :free])[0]
        response, tilt = line[0], line[1:].T
        if len(final) == FINAL_STAGES:
            break
        # The points stay wider than the posterior, so that they see past the noise.
        values, vectors = np.linalg.eigh(bend / (2 + 2 * noise) + prior)
        spread = vectors / values.clip(MOST_GROWTH**-2, MOST_SHRINKING**2) @ vectors.T
        factor = np.linalg.cholesky(factor @ spread @ factor.T)
        still = bool(np.linalg.norm(step) < 1 and values.max() < 3)
        settled |= stage == MOST_STAGES or (stage >= FEWEST_STAGES and still)
    response = on_ridge(np.concatenate([centre, response]), 1)[:free]
    slopes = (heights.slopes + heights.curvatures @ step)[1:] @ whitening
    return _Ridge(np.concatenate([centre, response]), tilt, whitening.T @ (bend + prior) @ whitening, slopes)
