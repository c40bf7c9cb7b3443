"""Fitting one person as one run of a stochastic learner, whose likelihood can only be estimated.

The posterior and the evidence come from importance sampling on those estimates, which is exact in the limit of many
settings, however few the runs at each. The maximum is chosen in a race, and then measured on fresh runs.
"""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from thali.analysis.fitting.checks import REPLICAS, with_checks
from thali.analysis.fitting.evaluator import Remember, compute
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import Effort, Explorer, Sample, effective
from thali.analysis.fitting.maximum import Peak, climb
from thali.analysis.fitting.space import Space
from thali.analysis.fitting.stochastic import LearnerLikelihood, Runs
from thali.analysis.stats.montecarlo import jackknife_error, log_mean_exp, log_means_without_each

RESPONSE_SETTINGS = 24  # for each setting of the model
EXPLORING_SHARE = 0.25  # of the most runs
USEFUL_VARIANCE = 0.5  # of a setting's log likelihood; below it, more settings help more than more runs
PILOTS = 8
POOR_SHARE = 0.25  # of the effective draws that were wanted
RACE = ((8, 1), (4, 1), (2, 2))  # the settings still in, and the fresh simulations that each gets
FEWEST_MEASURES, MOST_MEASURES, WANTED_ERROR = 4, 16, 0.1
LATTICE_SIDES = {0: 1, 1: 128, 2: 32, 3: 12, 4: 6}  # by the model's dimensions
FEWEST_CELLS = 2.5  # effective ones along an axis
RUNS_A_REPLICATED_SETTING = 4


class Lattice:
    """Settings and seeds that everybody shares, so that runs on test items are simulated once for many people.

    The prior is cut into equal cells, and one random point stands for each. That keeps the evidence free of bias, and
    blurs a posterior by no more than a cell. With a side of 0, every setting is its own, on a fresh seed.
    """

    def __init__(self, space: Space, side: int, seed: int) -> None:
        self._space, self.side, self._seed = space, side, seed

    @classmethod
    def usual(cls, learner: LearnerLikelihood, seed: int) -> "Lattice":
        space = learner.space
        return cls(space, 0 if learner.on_trials else LATTICE_SIDES.get(space.model_dimensions, 0), seed)

    def cells(self, z: np.ndarray) -> np.ndarray:
        return np.minimum(ndtr(z[:, : self._space.model_dimensions]) * self.side, self.side - 1).astype(int)

    def place(self, z: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """These settings (settings, dimensions), moved to their cell's point in the unit cube; and its seed."""
        if not self.side:
            return self._space.unit(z), int(rng.integers(2**32))
        cell, ranks = self.cells(z)[0], ndtr(z)
        spare = 0 if len(cell) else int(rng.integers(LATTICE_SIDES[1]))
        seed = zlib.crc32(repr([self._seed, spare, *cell.tolist()]).encode())
        ranks[:, : len(cell)] = (cell + np.random.default_rng(seed).random(len(cell))) / self.side
        return self._space.unit_at(ranks), seed

    def blurs(self, sample: Sample) -> bool:
        """Whether the posterior lies in too few cells along some axis."""
        shares = (np.bincount(column, sample.weights[0]) for column in self.cells(sample.z).T)
        return bool(self.side) and any(effective(own) < FEWEST_CELLS for own in shares)


def fit_learner(
    learner: LearnerLikelihood, draws: int, seed: int, rng: np.random.Generator, remember: Remember = compute
) -> Fit:
    """`seed` is the root seed, which all people have in common."""
    lattice = Lattice.usual(learner, seed)
    fit, sample = _posterior(learner, lattice, draws, rng, remember)
    if lattice.blurs(sample):
        lattice = Lattice(learner.space, 0, seed)
        fit, sample = _posterior(learner, lattice, draws, rng, remember)
    starts = [lattice.place(z[None], rng) for z in _most_promising(learner, sample)]
    found = remember(starts[0][0], partial(_maximum, learner, [(unit[0], own) for unit, own in starts]))
    fit = replace(fit, best=found[2:], log_likelihood=found[0], log_likelihood_error=found[1])
    placed = [lattice.place(z[None], rng) for z in fit.z[: REPLICAS // RUNS_A_REPLICATED_SETTING]]
    responders, predicted, rules = zip(
        *(learner.predictions(unit[0], RUNS_A_REPLICATED_SETTING, own) for unit, own in placed), strict=True
    )
    rule = {name: np.repeat([own[name] for own in rules], RUNS_A_REPLICATED_SETTING) for name in rules[0]}
    return with_checks(fit, responders[0], np.concatenate(predicted, -1), rule, rng)


def _posterior(
    learner: LearnerLikelihood, lattice: Lattice, draws: int, rng: np.random.Generator, remember: Remember
) -> tuple[Fit, Sample]:
    space, shared = learner.space, learner.space.model_dimensions
    repeats = RESPONSE_SETTINGS if space.dimensions > shared else 1
    effort = Effort(20 + 6 * shared, draws / 4, draws * (shared + 2) // 4, 14, 0.5, repeats, shared)
    seeds: dict[bytes, int] = {}

    def estimate(z: np.ndarray, share: float) -> np.ndarray:
        found = []
        for cluster in np.split(z, len(z) // repeats):
            unit, seed = lattice.place(cluster, rng)
            seeds[cluster[0].tobytes()] = seed
            found.append(remember(cluster, partial(learner.log_likelihoods, unit, share, seed)))
        return np.vstack(found)

    explorer = Explorer(partial(estimate, share=EXPLORING_SHARE), space.dimensions, effort, rng)
    centre, seed = lattice.place(explorer.centre[None], rng)
    pilots = remember(centre, partial(_pilots, learner, centre, seed))
    variance = pilots.var(ddof=1) if np.isfinite(pilots).all() else np.inf
    share = float(np.clip(EXPLORING_SHARE * variance / USEFUL_VARIANCE, EXPLORING_SHARE, 1))
    sample = explorer.measure(partial(estimate, share=share))
    if share < 1 and sample.achieved < POOR_SHARE * effort.enough:  # rare runs matter, and the pilots met none
        share = 1.0
        sample = explorer.measure(partial(estimate, share=share))
    fit = Fit.of(sample, draws, explorer.impossible, rng)
    _, cell = np.unique([seeds[z.tobytes()] for z in sample.z[::repeats]], return_inverse=True)
    concentration = (
        float((np.bincount(cell, sample.cluster_weights[0]) ** 2).sum()) if space.dimensions else 1 / len(cell)
    )
    noise = min(variance * (1 if learner.of_means else EXPLORING_SHARE / share), 4)
    in_common = np.sqrt(noise * concentration) if lattice.side else 0.0
    fit = replace(fit, shared_error=in_common, simulation_variance=fit.z.var(0) / fit.effective_draws)
    return fit, sample


def _pilots(learner: LearnerLikelihood, unit: np.ndarray, seed: int) -> np.ndarray:
    return np.array([learner.log_likelihoods(unit, EXPLORING_SHARE, _fresh(seed, -n), 1)[0, 0] for n in range(PILOTS)])


def _fresh(seed: int, number: int) -> int:
    return zlib.crc32(repr((seed, number)).encode())


def _most_promising(learner: LearnerLikelihood, sample: Sample) -> np.ndarray:
    logs = sample.log_likelihoods[:, 0].reshape(-1, sample.repeats)
    clusters = np.argsort(-logs.max(1), kind="stable")[: RACE[0][0] if learner.space.model_dimensions else 1]
    return sample.z[clusters * sample.repeats + logs[clusters].argmax(1)]


def _maximum(learner: LearnerLikelihood, starts: list[tuple[np.ndarray, int]]) -> np.ndarray:
    """Its log likelihood, the error of that, and its place."""
    field, used = [(Peak(unit, 0.0), seed, list[Runs]()) for unit, seed in starts], 0
    for size, simulations in RACE:
        field = field[:size]
        for peak, seed, runs in field:
            runs += [learner.runs(peak.unit, 1, _fresh(seed, used + n)) for n in range(1, simulations + 1)]
        field = [(best_response(learner, peak.unit, Runs.pooled(runs)), seed, runs) for peak, seed, runs in field]
        field, used = sorted(field, key=lambda entry: -entry[0].height), used + simulations
    (unit, _), seed, _ = field[0]
    return np.array([*_measure(learner, unit, lambda number: _fresh(seed, used + 1 + number), MOST_MEASURES), *unit])


def best_response(learner: LearnerLikelihood, unit: np.ndarray, runs: Runs) -> Peak:
    own, response = np.split(unit, [learner.space.model_dimensions])

    def heights(responses: np.ndarray) -> np.ndarray:
        return learner.by_session(runs, np.hstack([np.tile(own, (len(responses), 1)), responses])).sum(0)

    peak = climb(heights, response)
    return peak._replace(unit=np.concatenate([own, peak.unit]))


def _measure(
    learner: LearnerLikelihood, unit: np.ndarray, seed: Callable[[int], int], most: int
) -> tuple[float, float]:
    """The log likelihood at one setting, and its error, from fresh simulations."""
    found: list[np.ndarray] = []
    while True:
        found.append(learner.by_session(learner.runs(unit, 1, seed(len(found))), unit[None])[:, 0])
        if len(found) >= FEWEST_MEASURES:
            by_session, error = combine_measures(np.transpose(found), independent=False)
            if error <= WANTED_ERROR or len(found) >= most:
                return float(by_session.sum()), error


def combine_measures(logs: np.ndarray, independent: bool) -> tuple[np.ndarray, float]:
    """Each session's log likelihood from estimates (sessions, simulations), and the error of their sum, by a jackknife.

    The log of an unbiased estimate runs low, which adds up over sessions. The jackknife corrects that, but only about
    half of it where rare runs matter, so the correction also counts as error.
    """
    plain, without = log_mean_exp(logs), log_means_without_each(logs)
    with np.errstate(invalid="ignore"):
        corrections = np.nan_to_num((logs.shape[1] - 1) * (plain - without.mean(1)), posinf=0)
        spread = np.linalg.norm(jackknife_error(without if independent else without.sum(0)))
    return plain + corrections, float(np.hypot(spread, corrections.sum()))
