"""The collapsed Gibbs sweep (Griffiths & Ghahramani 2011) and the edits, all with every image summed out."""

import math

import numpy as np

from thali.model.features.gaussian.posterior import (
    GaussianSpec,
    ImagePosterior,
    condition,
    image_prior,
    log_object,
    select_object,
    sum_unseen,
    toggle,
    update_posterior,
)
from thali.model.features.shared.counting import count_on
from thali.model.features.shared.edits.edit import Edit
from thali.model.features.shared.edits.table import propose
from thali.model.features.shared.ibp_prior import harmonic, log_orderings, one_parameter_log_rate, one_parameter_odds
from thali.model.features.shared.log_space import log_uniform
from thali.model.features.shared.subsets import Hints
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import chance, sample


@allocating
def _apply(owners: np.ndarray, edit: Edit) -> tuple[np.ndarray, np.ndarray]:
    """The owners after an edit, with the new features last; and where the others were."""
    gone, count = np.zeros(len(owners), np.uint8), 0
    for k in edit.removed:
        gone[k] = 1
    kept = np.zeros(len(owners) - len(edit.removed), np.int64)
    for k in range(len(owners)):
        if not gone[k]:
            kept[count] = k
            count += 1
    after = np.zeros((count + len(edit.added), owners.shape[1]), np.uint8)
    for k in range(len(after)):
        row = owners[kept[k]] if k < count else edit.added[k - count]
        for n in range(len(row)):
            after[k, n] = row[n]
    return after, kept


@allocating
def _replace_singletons(
    posterior: ImagePosterior, spec: GaussianSpec, owners: np.ndarray, n: int, singletons: np.ndarray, count: int
) -> tuple[ImagePosterior, np.ndarray]:
    """Object n has been forgotten, so the features that it alone owns are independent of the rest."""
    added = np.zeros((count, owners.shape[1]), np.uint8)
    for k in range(count):
        added[k, n] = 1
    owners, kept = _apply(owners, Edit(singletons, added, 0.0))
    after = image_prior(spec, len(owners), len(posterior.residual))
    for k in range(len(kept)):
        for j in range(len(kept)):
            after.covariance[k, j] = posterior.covariance[kept[k], kept[j]]
        for d in range(len(posterior.residual)):
            after.mean[k, d] = posterior.mean[kept[k], d]
    return after, owners


@allocating
def _redraw_shared(
    posterior: ImagePosterior, spec: GaussianSpec, stream: np.ndarray, owners: np.ndarray, n: int
) -> np.ndarray:
    """Gibbs on the features that others own. Returns the rest, and takes them from the selected object."""
    singletons, count, log_now = np.zeros(len(owners), np.int64), 0, log_object(posterior, spec, 0)
    for k in sample(stream, len(owners), len(owners)):
        others = count_on(owners[k]) - (1 if owners[k, n] else 0)
        if others == 0:
            singletons[count] = k
            count += 1
            continue
        toggle(posterior, k)
        log_toggled = log_object(posterior, spec, 0)
        log_odds = math.log(one_parameter_odds(others, owners.shape[1] - 1))
        if chance(stream, log_toggled - log_now + (log_odds if posterior.owned[k] else -log_odds)):
            log_now, owners[k, n] = log_toggled, posterior.owned[k]
        else:
            toggle(posterior, k)
    for i in range(count):
        toggle(posterior, singletons[i])
    return singletons[:count]


@allocating
def _gibbs(x: np.ndarray, spec: GaussianSpec, stream: np.ndarray, owners: np.ndarray) -> np.ndarray:
    posterior, rate = condition(x, owners, spec)[0], spec.alpha / len(x)
    for n in range(len(x)):
        select_object(posterior, x[n], owners, n)
        update_posterior(posterior, -1.0)
        select_object(posterior, x[n], owners, n)
        singletons = _redraw_shared(posterior, spec, stream, owners, n)
        count = sum_unseen(posterior, spec, rate, sum_unseen(posterior, spec, rate, np.inf)[0] + log_uniform(stream))[1]
        if count or len(singletons):
            posterior, owners = _replace_singletons(posterior, spec, owners, n, singletons, count)
        select_object(posterior, x[n], owners, n)
        update_posterior(posterior, 1.0)
    return owners


@kernel
def _log_rates(alpha: float, owners: np.ndarray) -> float:
    total = 0.0
    for k in range(len(owners)):
        total += one_parameter_log_rate(alpha, owners.shape[1], count_on(owners[k]))
    return total


@allocating
def _log_density(x: np.ndarray, spec: GaussianSpec, owners: np.ndarray) -> float:
    return _log_rates(spec.alpha, owners) + condition(x, owners, spec)[1]


@entry
def sweep(
    x: np.ndarray,
    spec: GaussianSpec,
    hints: Hints,
    stream: np.ndarray,
    owners: np.ndarray,
    temperature: float,
    gibbs: bool,
    edits: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray]:
    """The new owners, their log joint, and which edits were accepted. `owners` is used up.

    Raising the likelihood to 1 / T is the same as multiplying the noise variance by T.
    """
    tempered = GaussianSpec(spec.alpha, spec.noise * temperature, spec.prior, spec.pixels)
    if gibbs:
        owners = _gibbs(x, tempered, stream, owners)
    accepted, log_now = np.zeros(len(edits), np.int64), _log_density(x, tempered, owners)
    for i in range(len(edits)):
        edit = propose(edits[i], owners, hints, stream)
        if edit.log_ratio > -np.inf:
            edited = _apply(owners, edit)[0]
            log_edited = _log_density(x, tempered, edited)
            if log_uniform(stream) < log_edited - log_now + edit.log_ratio:
                owners, log_now, accepted[i] = edited, log_edited, 1
    if temperature != 1:
        log_now = _log_density(x, spec, owners)
    return owners, log_now - log_orderings(owners) - spec.alpha * harmonic(len(x)), accepted
