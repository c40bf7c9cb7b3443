"""Cross-validation. A response is predicted by the posterior of the other folds: the person's, pooled, or the group's.

The responder must be emulated from the design's points alone, since refinement chose its points by all the data.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from thali.analysis.fitting.importance import Sample, normalised, resample
from thali.analysis.fitting.pooling import pool
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.surface import Responder, Surface
from thali.analysis.montecarlo import log_mean_exp

ENOUGH, DRAWS = 120, 128
LEVELS = {
    "individual": "held_out_log_likelihood",
    "pooled": "pooled_held_out_log_likelihood",
    "group": "group_held_out_log_likelihood",
}


def cross_validate(
    responder: Responder, responses: Responses, rng: np.random.Generator, pooled: bool = False, group: bool = False
) -> pd.DataFrame:
    """A row for each person, and a column for each level that was asked for and can be had."""
    samples = [_sample(responder, rows, responses.folds, rng) for rows in responses.fitted.by_person()]
    populations = pool(samples, ENOUGH) if pooled else []
    everyone = _sample(responder, responses.fitted, responses.folds, rng) if group and len(samples) > 1 else None
    shared = [resample(everyone.z, own, DRAWS) for own in normalised(everyone.log_weights())] if everyone else []
    scores = []
    for sample, rows in zip(samples, responses.counted.by_person(), strict=True):
        log_weights, score = sample.log_weights(), dict.fromkeys(LEVELS, 0.0)
        for fold in np.unique(rows.fold):
            draws = {"individual": resample(sample.z, normalised(log_weights[fold]), DRAWS)}
            if populations:
                draws["pooled"] = resample(sample.z, populations[fold].weights(sample.z, log_weights[fold]), DRAWS)
            if shared:
                draws["group"] = shared[fold]
            surface = Surface(responder, rows.take(rows.fold == fold))
            for level, z in draws.items():
                score[level] += surface.rows.weight @ log_mean_exp(surface.log_probabilities(ndtr(z)))
        scores.append({LEVELS[level]: score[level] for level in draws})
    return pd.DataFrame(scores)


def _sample(responder: Responder, rows: Rows, folds: int, rng: np.random.Generator) -> Sample:
    surface, others = Surface(responder, rows), 1 - np.eye(folds)
    by_fold = surface.sums(rows.fold, folds)
    return Sample(lambda unit: others @ surface.log_likelihoods(unit, by_fold), responder.dimensions, rng).adapt(ENOUGH)
