"""Cross-validation. A response is predicted by the posterior of the other folds: the person's, pooled, or the group's.

The responder must be emulated from the design's points alone, since refinement chose its points by all the data.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import ndtr

from thali.analysis.fitting.importance import Sample, normalised, resample
from thali.analysis.fitting.pooling import pool
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.surface import Surface
from thali.analysis.montecarlo import log_mean_exp

ENOUGH, DRAWS = 64, 64
STAGES, GROUP_STAGES = 12, 40
LEVELS = {
    "individual": "held_out_log_likelihood",
    "pooled": "pooled_held_out_log_likelihood",
    "group": "group_held_out_log_likelihood",
}


def cross_validate(
    responder: Responder, responses: Responses, rng: np.random.Generator, levels: Collection[str] = ("individual",)
) -> pd.DataFrame:
    """A row for each person, and a column for each level that was asked for and can be had."""
    counted = responses.counted.by_person()
    scores: dict[str, np.ndarray] = {}
    for fold, own in enumerate(rng.spawn(responses.folds)):
        draws = fit_without(fold, responder, responses, own, levels)
        for person, rows in ((person, rows) for person, rows in enumerate(counted) if fold in rows.fold):
            surface = Surface(responder, rows.take(rows.fold == fold))
            for level, units in draws.items():
                score = surface.rows.weight @ log_mean_exp(surface.log_probabilities(units[person]))
                scores.setdefault(LEVELS[level], np.zeros(len(counted)))[person] += score
    return pd.DataFrame(scores)


def fit_without(
    fold: int, responder: Responder, responses: Responses, rng: np.random.Generator, levels: Collection[str]
) -> dict[str, list[np.ndarray]]:
    """For each level, each person's posterior draws in the unit cube."""

    def sample(rows: Rows, stages: int) -> Sample:
        surface = Surface(responder, rows.take(rows.fold != fold))
        return Sample(surface.rough_log_likelihood, responder.dimensions, rng).adapt(ENOUGH, stages)

    samples = [sample(rows, STAGES) for rows in responses.fitted.by_person()]
    population = pool(samples, ENOUGH) if "pooled" in levels else None
    draws = {"individual": [_draws(own) for own in samples]}
    if population:
        draws["pooled"] = [_draws(own, population.weights(own)) for own in samples]
    if "group" in levels and len(samples) > 1:
        draws["group"] = [_draws(sample(responses.fitted, GROUP_STAGES))] * len(samples)
    return draws


def _draws(sample: Sample, weights: np.ndarray | None = None) -> np.ndarray:
    return ndtr(resample(sample.z, normalised(sample.log_weights()) if weights is None else weights, DRAWS))
