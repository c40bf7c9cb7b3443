"""Parameters with intervals: each person's own, partially pooled, and the group's."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import t

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.importance import Sample, effective, normalised, resample
from thali.analysis.fitting.pooling import Population, pool
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.surface import Surface

QUANTILES = np.array([0.5, 0.025, 0.975])
ENOUGH, ENOUGH_POOLED, DRAWS = 400, 250, 128
STAGES, GROUP_STAGES = 24, 60
WIDEST = 2 / 3  # of a parameter's range: a wider interval says little that the bounds did not
AT_BOUND, NEAR_BOUND = 0.005, 0.1


class Estimate(NamedTuple):
    table: pd.DataFrame  # a row a parameter
    log_likelihood: float  # the greatest
    draws: np.ndarray  # (draws, parameters), in the unit cube; pooled, where people are
    simulation_variance: np.ndarray  # in z


def estimate_people(
    responder: Responder, responses: Responses, rng: np.random.Generator, pooled: bool = True
) -> tuple[list[Estimate], Population | None]:
    surfaces = [Surface(responder, rows) for rows in responses.fitted.by_person()]
    samples = [_sample(surface, STAGES if len(surfaces) > 1 else GROUP_STAGES, rng) for surface in surfaces]
    population = pool(samples, ENOUGH_POOLED) if pooled else None
    return [_estimate(*own, population) for own in zip(surfaces, samples, strict=True)], population


def estimate_group(
    responder: Responder, responses: Responses, population: Population | None, rng: np.random.Generator
) -> Estimate:
    """One setting for everybody, beside the population that partial pooling found."""
    surface = Surface(responder, responses.fitted)
    group = _estimate(surface, _sample(surface, GROUP_STAGES, rng), None)
    if population is None:
        return group
    bounds, steps = list(responder.candidate.parameters.values()), ndtri(QUANTILES)[:, None]
    error = np.sqrt(population.covariance.diagonal()[: len(bounds)] + group.simulation_variance)
    typical = _columns(bounds, ndtr(population.centre + steps * error), ["typical", "typical_low", "typical_high"])
    people = _columns(bounds, ndtr(population.centre + steps[1:] * population.spread), ["people_low", "people_high"])
    return group._replace(table=group.table.assign(**typical, **people))


def _sample(surface: Surface, stages: int, rng: np.random.Generator) -> Sample:
    return Sample(surface.rough_log_likelihood, surface.responder.dimensions, rng).adapt(ENOUGH, stages)


def _estimate(surface: Surface, sample: Sample, population: Population | None) -> Estimate:
    parameters = surface.responder.candidate.parameters
    bounds, weights = list(parameters.values()), normalised(sample.log_weights())
    best, log_likelihood = surface.maximise(ndtr(sample.z[None, sample.log_likelihoods.argmax()]))
    draws = resample(sample.z, weights, DRAWS)
    variance = np.maximum(weights @ (sample.z - weights @ sample.z) ** 2, 1e-24)
    from_simulation = _simulation_variance(surface, draws[::2], variance)
    from_people = _variance_across_people(surface, resample(sample.z, weights, 3 * DRAWS))
    widening = np.sqrt((np.maximum(variance, from_people) + from_simulation) / variance)
    interval = _interval(sample.z, weights, widening)
    columns = _columns(bounds, np.vstack([interval, best]), ["estimate", "low", "high", "maximum_likelihood"])
    verdicts = [_verdict(*own) for own in zip(bounds, interval[1], interval[2], best, strict=True)]
    draws_counted = float(effective(weights))
    if population is not None:
        weights = population.weights(sample)
        pooled = _interval(sample.z, weights, widening)
        columns |= _columns(bounds, pooled, ["pooled_estimate", "pooled_low", "pooled_high"])
        draws = resample(sample.z, weights, DRAWS)
    table = pd.DataFrame({"parameter": list(parameters), **columns, "verdict": verdicts}).assign(
        simulation_share=from_simulation / (variance * widening**2), effective_draws=draws_counted
    )
    return Estimate(table, log_likelihood, ndtr(draws), from_simulation)


def _shifts(z: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """How far each change in the log likelihood moves the posterior mean, to first order: Cov(change, z)."""
    return changes @ (z - z.mean(0)) / len(z)


def _simulation_variance(surface: Surface, z: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """A jackknife over the simulated points: to first order, or by finding each mode where shifts are too large."""
    others = surface.responder.emulator.without_each_part
    if not others:
        return np.zeros(z.shape[1])
    shifts = _shifts(z, np.array([surface.log_likelihood(ndtr(z), emulator) for emulator in others]))
    if (shifts.var(0) > variance).any():
        shifts = np.array([surface.mode(z.mean(0), emulator) for emulator in others])
    return (len(others) - 1) * shifts.var(0)


def _variance_across_people(surface: Surface, z: np.ndarray) -> np.ndarray:
    """People differ, so their responses are not independent: the infinitesimal jackknife over people allows for it."""
    people, person = np.unique(surface.rows.person, return_inverse=True)
    if len(people) < 2:
        return np.zeros(z.shape[1])
    shifts = _shifts(z, surface.log_likelihoods(ndtr(z), surface.sums(person, len(people))))
    few = t.ppf(QUANTILES[2], len(people) - 1) / ndtri(QUANTILES[2])
    return len(people) * shifts.var(0, ddof=1) * few**2


def _interval(z: np.ndarray, weights: np.ndarray, widening: np.ndarray) -> np.ndarray:
    """The median and the central 95%, stretched about the median: (3, parameters), in the unit cube."""
    found = np.empty((3, z.shape[1]))
    for place, column in enumerate(z.T):
        order = np.argsort(column)
        found[:, place] = np.interp(QUANTILES, weights[order].cumsum() - weights[order] / 2, column[order])
    return ndtr(found[0] + (found - found[0]) * widening)


def _columns(bounds: list[Bounds], unit: np.ndarray, names: list[str]) -> dict[str, np.ndarray]:
    values = np.array([own.values(column) for own, column in zip(bounds, unit.T, strict=True)])
    return dict(zip(names, values.reshape(len(bounds), len(names)).T, strict=True))


def _verdict(bounds: Bounds, low: float, high: float, best: float) -> str:
    if high - low > WIDEST:
        return "undetermined"
    pressed = (best < AT_BOUND and low < NEAR_BOUND) or (best > 1 - AT_BOUND and high > 1 - NEAR_BOUND)
    return (
        "on bound" if pressed or (bounds.whole and bounds.values(best) in (bounds.low, bounds.high)) else "determined"
    )
