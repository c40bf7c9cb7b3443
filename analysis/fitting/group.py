"""One setting for everybody. It is fitted as one person whose folds are the people."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from thali.analysis.fitting import methods
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.evaluator import Remember, compute
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import spread_points
from thali.analysis.fitting.surface import Surface

SHARE_OF_DRAWS, FEWEST_DRAWS = 0.3, 100
PROBES = 128


def fit_group(surface: Surface, draws: int, rng: np.random.Generator, remember: Remember = compute) -> Fit:
    """People whose likelihood is nowhere above 0 are left out, and their scores are NaN."""
    unit = spread_points(PROBES, surface.space.dimensions, rng)
    usable = fittable(remember(unit, partial(surface.by_fold, unit)))
    surface = surface.of(surface.person.take(usable[surface.person.rows.fold]))
    fit, explorer = methods.posterior(surface, max(int(SHARE_OF_DRAWS * draws), FEWEST_DRAWS), rng, remember)
    fit = methods.with_maximum(fit, surface, explorer, 1, rng, remember)
    return replace(fit, by_fold=for_all(fit.by_fold, usable), fold_z=np.empty(0))


def fittable(logs: ArrayLike) -> np.ndarray:
    """Of (people, settings): who has a likelihood somewhere."""
    usable = np.asarray(np.isfinite(logs).any(1))
    if not usable.any():
        raise Unfittable("the likelihood is 0 or undefined for everybody, at all settings that were tried")
    return usable


def for_all(scores: np.ndarray, usable: np.ndarray) -> np.ndarray:
    found = np.full(len(usable), np.nan)
    found[usable] = scores
    return found
