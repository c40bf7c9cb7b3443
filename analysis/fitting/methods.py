"""Fitting one person where a setting decides the model's signals: exactly, or through an emulator."""

from dataclasses import replace

import numpy as np

from thali.analysis.fitting import maximum
from thali.analysis.fitting.checks import REPLICAS, with_checks
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.evaluator import Remember, compute
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import Effort, Explorer, spread_points
from thali.analysis.fitting.surface import Surface, emulated

DRAWS_A_CLIMB, MOST_CLIMBS = 160, 12  # in each of two searches
JACKKNIFE_DRAWS = 64


def effort_for(dimensions: int, draws: int) -> Effort:
    if not dimensions:
        return Effort(1, 1, 1)
    return Effort((dimensions + 2) * max(draws // 7, 24), draws, draws * max(20, 7 * dimensions))


def posterior(
    surface: Surface, draws: int, rng: np.random.Generator, remember: Remember = compute
) -> tuple[Fit, Explorer]:
    def evaluate(z: np.ndarray) -> np.ndarray:
        return remember(z, lambda: surface.log_likelihoods(surface.space.unit(z)))

    explorer = Explorer(evaluate, surface.space.dimensions, effort_for(surface.space.dimensions, draws), rng)
    fit = Fit.of(explorer.measure(evaluate), draws, explorer.impossible, rng)
    return fit if surface.space.dimensions else replace(fit, effective_draws=draws), explorer


def with_maximum(
    fit: Fit, surface: Surface, explorer: Explorer, climbs: int, rng: np.random.Generator, remember: Remember = compute
) -> Fit:
    """Two searches start from different points, and the gap between their results is given as the error."""
    space = surface.space

    def heights(unit: np.ndarray) -> np.ndarray:
        return remember(unit, lambda: surface.log_likelihood(unit))

    unit, known = space.unit(explorer.z), explorer.log_likelihoods[:, 0]
    if any(bounds.prior and not bounds.share for bounds in space.parameters.values()):
        elsewhere = spread_points(len(unit) // 4, space.dimensions, rng)  # a prior may have kept points from the top
        unit, known = np.vstack([unit, elsewhere]), np.concatenate([known, heights(elsewhere)])
    order = np.argsort(-known, kind="stable")
    halves = [order[first::2] for first in range(min(2, np.isfinite(known).sum()))]
    peaks = [maximum.search(heights, space, unit[half], known[half], climbs, rng) for half in halves]
    best = maximum.highest(peaks)
    gap = best.height - min(peak.height for peak in peaks)
    return replace(fit, best=best.unit, log_likelihood=best.height, log_likelihood_error=gap)


def fit_person(surface: Surface, draws: int, rng: np.random.Generator, remember: Remember = compute) -> Fit:
    fit, explorer = posterior(surface, draws, rng, remember)
    fit = with_maximum(fit, surface, explorer, min(max(draws // DRAWS_A_CLIMB, 1), MOST_CLIMBS), rng, remember)
    return with_checks(fit, *surface.predictions(surface.space.unit(fit.z[:REPLICAS])), rng)


def scout(surface: Surface, rng: np.random.Generator, remember: Remember = compute) -> Fit:
    """Just enough to say where a posterior lies."""
    folds = np.full(len(surface.person.rows.fold), -1)
    whole = replace(surface.person, rows=surface.person.rows._replace(fold=folds))
    return posterior(surface.of(whole), JACKKNIFE_DRAWS, rng, remember)[0]


def with_jackknife(fit: Fit, surface: Surface, emulator: Emulator) -> Fit:
    """How the log likelihood within the posterior, and so the posterior's mean, turn on which points were simulated."""
    if not (others := emulator.without_each_part):
        return fit
    z = fit.z[:JACKKNIFE_DRAWS]
    surfaces = (Surface(surface.candidate, surface.scale, surface.person, emulated(other)) for other in others)
    logs = np.array([own.log_likelihood(surface.space.unit(z)) for own in surfaces])
    logs = logs[:, finite := np.isfinite(logs).all(0)]
    if finite.sum() < 2:
        return fit
    shifts = (logs - logs.mean(1, keepdims=True)) @ (z[finite] - z[finite].mean(0)) / finite.sum()  # Cov(logs, z)
    # To first order a shift can pass any bound, but no error is wider than the prior.
    variance = np.minimum((len(others) - 1) * shifts.var(0), 1)
    return replace(fit, simulation_variance=variance, shared_error=float(np.sqrt(logs.var(0, ddof=1).mean())))
