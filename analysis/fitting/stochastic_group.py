"""One setting of a stochastic learner for everybody, each of whom is still one run of it.

The estimated likelihood is too noisy to sample from once it is summed over people, so the posterior of the model's own
parameters is taken from a smooth `ridge`. At each of their settings, one set of runs serves all response parameters,
whose best values are found by climbing. The response parameters' posterior is sampled at the top, and moved along it.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from thali.analysis.fitting.evaluator import Evaluator, Remember, compute
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.group import FEWEST_DRAWS, fittable, for_all
from thali.analysis.fitting.importance import Explorer, spread_points
from thali.analysis.fitting.maximum import climb
from thali.analysis.fitting.methods import effort_for
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.ridge import SEARCHING_SHARE, Ridge, trace_ridge
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.stochastic import LearnerLikelihood, Runs
from thali.analysis.fitting.stochastic_fit import best_response, combine_measures
from thali.analysis.fitting.surface import with_and_without

PROBES, MEASURES, AT_ONCE = 8, 4, 8
REACH = 4.0  # of a climb, in z


class _Group:
    """Everybody's sessions, as one learner's. Log likelihoods are (people, settings), and places are in z."""

    def __init__(self, candidate: Candidate, scale: Scale, group: Person, evaluator: Evaluator) -> None:
        rows, self.space = group.rows, candidate.space
        self.learner = LearnerLikelihood(
            candidate, scale, replace(group, rows=rows._replace(fold=0 * rows.fold - 1)), evaluator
        )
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

    def measure(z: np.ndarray, share: float) -> np.ndarray:
        return remember(z, partial(group.on_ridge, z, share, _seed(rng)))

    def settled(z: np.ndarray, share: float) -> np.ndarray:
        """The runs are guided by the response parameters, so those are sought again after every great change."""
        dimensions = space.model_dimensions
        return np.concatenate([z[:dimensions], measure(z, share)[: len(z) - dimensions]])

    top = probes[probed[usable].sum(0).argmax()]
    for _ in range(3):
        top = settled(top, SEARCHING_SHARE)
    if space.model_dimensions:
        ridge = trace_ridge(measure, top, space.model_dimensions, rng)
        along = ridge.posterior(draws, rng)
        top = settled(ridge.whole(along.z)[ridge(along.z).sum(1).argmax()], 1)
    fit = _at_the_top(group, top, draws, rng, remember)
    if space.model_dimensions:
        fit = _moved_along(ridge, along, fit, top[: space.model_dimensions], rng)
    return replace(fit, by_fold=for_all(fit.by_fold, usable))


def _at_the_top(group: _Group, top: np.ndarray, draws: int, rng: np.random.Generator, remember: Remember) -> Fit:
    """The fit if the model's own parameters were known. Its draws are of the response parameters alone."""
    seed = _seed(rng)
    across = group.across(top, seed, draws, rng, remember)
    best, rough = np.split(remember(top, partial(group.polished, top, seed)), [len(top)])
    measures = np.column_stack([remember(best, partial(group.measured, best, _seed(rng))) for _ in range(MEASURES)])
    measured, error = combine_measures(measures, independent=group.learner.on_trials)
    return Fit(
        z=across.z,
        effective_draws=np.nan,
        log_evidence=np.nan,
        log_evidence_error=np.nan,
        by_fold=across.by_fold + group.by_person(measured - rough),  # `across` is of one simulation, whose logs run low
        held_out_error=float(np.hypot(error, across.held_out_error)),
        fold_means=across.fold_means,
        best=best,
        log_likelihood=float(measured.sum()),
        log_likelihood_error=error,
        simulation_variance=across.simulation_variance,
    )


def _moved_along(ridge: Ridge, along: Fit, across: Fit, top: np.ndarray, rng: np.random.Generator) -> Fit:
    def whole(own: np.ndarray, responses: np.ndarray) -> np.ndarray:
        return np.hstack([own, responses + (own - top) @ ridge.tilt.T])

    covariance, error = ridge.errors(along.z, rng)
    follows = np.vstack([np.eye(len(top)), ridge.tilt])
    return replace(
        across,
        z=whole(along.z, across.z),
        by_fold=across.by_fold + along.by_fold - ridge(top[None])[0, 1:],
        held_out_error=float(np.hypot(across.held_out_error, along.held_out_error)),
        fold_means=whole(along.fold_means, across.fold_means),
        shared_error=error,
        simulation_variance=np.minimum((follows @ covariance @ follows.T).diagonal(), 1),
    )


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
