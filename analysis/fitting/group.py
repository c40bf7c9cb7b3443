"""One setting for everybody. It is fitted as a person whose folds are the people, so each is predicted from the rest.

A stochastic learner's likelihood is too noisy for that once it is summed over people. Its posterior is then taken as
normal in z: the summed log likelihood is regressed on a quadratic, over points drawn ever closer around its top.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from thali.analysis.fitting import methods
from thali.analysis.fitting.evaluator import Evaluator, Remember, compute
from thali.analysis.fitting.fitted import STORED_A_DRAW, Fit
from thali.analysis.fitting.importance import spread_points
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.search import Candidate, Scale, Unfittable
from thali.analysis.fitting.stochastic import Learner
from thali.analysis.fitting.stochastic_fit import FEWEST_MEASURES, measure
from thali.analysis.fitting.surface import Surface

SHARE_OF_DRAWS = 0.3
PROBES = 128
STAGES = (0.125,) * 5 + (0.25,) * 3  # each one's share of the most runs
POOLED_STAGES = 3
RESPONSE_SETTINGS = 8
LONGEST_STEP, MOST_SHRINKING, MOST_GROWTH = 2.0, 2.5, 1.5  # in one stage, relative to the points' spread


def fit_group(surface: Surface, draws: int, rng: np.random.Generator, remember: Remember = compute) -> Fit:
    """People whose likelihood is nowhere above 0 are left out, and their scores are NaN."""
    unit = spread_points(PROBES, surface.space.dimensions, rng)
    usable = _some(remember(unit, partial(surface.by_fold, unit)))
    surface = surface.of(surface.person.take(usable[surface.person.rows.fold]))
    fit, explorer = methods.posterior(surface, int(SHARE_OF_DRAWS * draws), rng, remember)
    fit = methods.with_maximum(fit, surface, explorer, 1, rng, remember)
    return replace(fit, by_fold=_for_all(fit.by_fold, usable), fold_z=np.empty(0))


def fit_group_of_learners(
    candidate: Candidate,
    scale: Scale,
    group: Person,
    evaluator: Evaluator,
    draws: int,
    rng: np.random.Generator,
    remember: Remember = compute,
) -> Fit:
    space, shared = candidate.space, candidate.space.model_dimensions
    people = [group.take(group.rows.fold == number) for number in range(group.folds)]
    learners = [Learner(candidate, scale, own, evaluator) for own in people]
    warmth = 2 * np.sqrt(len(people))  # the points stay this much wider, in variance, so that they see past the noise
    centre, factor, usable = np.zeros(space.dimensions), 0.8 * np.eye(space.dimensions), np.ones(len(people), bool)
    precision, slopes = np.eye(space.dimensions), np.zeros((len(people), space.dimensions))
    seen: list[tuple[np.ndarray, np.ndarray]] = []
    for stage, share in enumerate(STAGES if space.dimensions else ()):
        normal = rng.standard_normal((4 * (shared + 1) * (shared + 2) // 2, RESPONSE_SETTINGS, space.dimensions))
        normal[:, :, :shared] = normal[:, :1, :shared]
        z, seeds = centre + normal @ factor.T, rng.integers(2**31, size=len(normal))
        logs = [
            remember(z, partial(_estimates, own, z, share, seeds + n * own.on_trials)) for n, own in enumerate(learners)
        ]
        usable = usable if stage else _some(logs)
        seen = [
            *(seen if stage > len(STAGES) - POOLED_STAGES else ()),
            (np.vstack(list(z)), np.transpose(logs)[:, usable]),
        ]
        places, heights = map(np.vstack, zip(*seen, strict=True))
        centre, factor, precision, slopes = _step(places, heights, centre, factor, warmth)
    best, covariance, count = space.unit(centre[None])[0], np.linalg.inv(precision), usable.sum()
    firsts = rng.integers(2**31, size=len(people) if learners[0].on_trials else 1) * np.ones(len(people), int)
    measured = (
        remember(best, partial(_measured, own, best, int(first))) for own, first in zip(learners, firsts, strict=True)
    )
    logs, errors = np.array(list(measured))[usable].T
    slopes = slopes - slopes.mean(0)
    others = max(count - 1, 1) / count
    shifts = slopes @ covariance / others
    # log P(a person | the others), if each person's log likelihood has the same curvature.
    scores = logs - 0.5 * (shifts * slopes).sum(1) + 0.5 * space.dimensions * np.log(others)
    error = float(np.linalg.norm(errors) if learners[0].on_trials else errors.sum())
    z = centre + rng.standard_normal((STORED_A_DRAW * draws, space.dimensions)) @ np.linalg.cholesky(covariance).T
    return Fit(
        z,
        np.nan,
        np.nan,
        np.nan,
        _for_all(scores, usable),
        error,
        centre - shifts,
        best=best,
        log_likelihood=float(logs.sum()),
        log_likelihood_error=error,
        simulation_variance=np.zeros(space.dimensions),
    )


def _estimates(learner: Learner, z: np.ndarray, share: float, seeds: np.ndarray) -> np.ndarray:
    clusters = zip(z, seeds.tolist(), strict=True)
    return np.concatenate(
        [learner.log_likelihoods(learner.space.unit(own), share, seed, 1)[:, 0] for own, seed in clusters]
    )


def _measured(learner: Learner, unit: np.ndarray, first: int) -> np.ndarray:
    return np.array(measure(learner, unit, lambda number: first + number, FEWEST_MEASURES))


def _step(
    z: np.ndarray, logs: np.ndarray, centre: np.ndarray, factor: np.ndarray, warmth: float
) -> tuple[np.ndarray, ...]:
    """The next points' centre and Cholesky factor; the posterior's precision; and each person's slope at its mode."""
    finite, dimensions = np.isfinite(logs).all(1), len(centre)
    whitening, pairs = np.linalg.inv(factor), np.triu_indices(dimensions)
    x = (z[finite] - centre) @ whitening.T
    terms = np.column_stack([np.ones(len(x)), x, x[:, pairs[0]] * x[:, pairs[1]]])
    if len(terms) < 2 * terms.shape[1]:
        raise Unfittable("the likelihood of the whole group is 0 or undefined at too many settings")
    coefficients = np.linalg.lstsq(terms, logs[finite])[0].T
    slopes, curvatures = coefficients[:, 1 : 1 + dimensions], np.zeros((logs.shape[1], dimensions, dimensions))
    curvatures[:, pairs[0], pairs[1]] = coefficients[:, 1 + dimensions :]
    curvatures = curvatures + curvatures.swapaxes(1, 2)
    values, vectors = np.linalg.eigh(-curvatures.sum(0))
    bent, prior = vectors * np.maximum(values, 0) @ vectors.T, factor.T @ factor
    step = np.linalg.solve(bent + prior, slopes.sum(0) - factor.T @ centre)
    step *= min(1, LONGEST_STEP / (np.linalg.norm(step) + 1e-300))
    values, vectors = np.linalg.eigh(bent / warmth + prior)
    spread = vectors / values.clip(MOST_GROWTH**-2, MOST_SHRINKING**2) @ vectors.T
    return (
        centre + factor @ step,
        np.linalg.cholesky(factor @ spread @ factor.T),
        whitening.T @ (bent + prior) @ whitening,
        (slopes + curvatures @ step) @ whitening,
    )


def _some(logs: ArrayLike) -> np.ndarray:
    """Of (people, settings): who has a likelihood somewhere."""
    usable = np.asarray(np.isfinite(logs).any(1))
    if not usable.any():
        raise Unfittable("the likelihood is 0 or undefined for everybody, at all settings that were tried")
    return usable


def _for_all(scores: np.ndarray, usable: np.ndarray) -> np.ndarray:
    found = np.full(len(usable), np.nan)
    found[usable] = scores
    return found
