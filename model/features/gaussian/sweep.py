"""The collapsed Gibbs sweep (Griffiths & Ghahramani 2011) and the edits, all with every image summed out."""

import math

import numpy as np

from thali.model.features.gaussian.belief import (
    Belief,
    Scales,
    absorb,
    condition,
    log_object,
    prior_belief,
    sum_unseen,
    toggle,
    view,
)
from thali.model.features.shared.edits import Edit, Hints, count_on, harmonic, log_orderings, log_rate, propose
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import chance, sample, uniform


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
def _replace_singles(
    b: Belief, scales: Scales, owners: np.ndarray, n: int, singles: np.ndarray, count: int
) -> tuple[Belief, np.ndarray]:
    """Object n has been forgotten, so the features that it alone owns are independent of the rest."""
    added = np.zeros((count, owners.shape[1]), np.uint8)
    for k in range(count):
        added[k, n] = 1
    owners, kept = _apply(owners, Edit(singles, added, 0.0))
    after = prior_belief(scales, len(owners), len(b.residual))
    for k in range(len(kept)):
        for j in range(len(kept)):
            after.spread[k, j] = b.spread[kept[k], kept[j]]
        for d in range(len(b.residual)):
            after.mean[k, d] = b.mean[kept[k], d]
    return after, owners


@allocating
def _redraw_shared(b: Belief, scales: Scales, rng: np.ndarray, owners: np.ndarray, n: int) -> np.ndarray:
    """Gibbs on the features that others own. Returns the rest, and takes them out of view."""
    singles, count, log_now = np.zeros(len(owners), np.int64), 0, log_object(b, scales, 0)
    for k in sample(rng, len(owners), len(owners)):
        others = count_on(owners[k]) - np.int64(owners[k, n])
        if others == 0:
            singles[count] = k
            count += 1
            continue
        toggle(b, k)
        log_toggled, log_odds = log_object(b, scales, 0), math.log(others / (owners.shape[1] - others))
        if chance(rng, log_toggled - log_now + (log_odds if b.owned[k] else -log_odds)):
            log_now, owners[k, n] = log_toggled, b.owned[k]
        else:
            toggle(b, k)
    for i in range(count):
        toggle(b, singles[i])
    return singles[:count]


@allocating
def _gibbs(x: np.ndarray, scales: Scales, rng: np.ndarray, owners: np.ndarray) -> np.ndarray:
    b, rate = condition(x, owners, scales)[0], scales.alpha / len(x)
    for n in range(len(x)):
        view(b, x[n], owners, n)
        absorb(b, -1.0)
        view(b, x[n], owners, n)
        singles = _redraw_shared(b, scales, rng, owners, n)
        count = sum_unseen(b, scales, rate, sum_unseen(b, scales, rate, np.inf)[0] + math.log(uniform(rng)))[1]
        if count or len(singles):
            b, owners = _replace_singles(b, scales, owners, n, singles, count)
        view(b, x[n], owners, n)
        absorb(b, 1.0)
    return owners


@kernel
def _log_rates(alpha: float, owners: np.ndarray) -> float:
    total = 0.0
    for k in range(len(owners)):
        total += log_rate(alpha, owners.shape[1], count_on(owners[k]))
    return total


@allocating
def _log_density(x: np.ndarray, scales: Scales, owners: np.ndarray) -> float:
    return _log_rates(scales.alpha, owners) + condition(x, owners, scales)[1]


@entry
def sweep(
    x: np.ndarray,
    scales: Scales,
    hints: Hints,
    rng: np.ndarray,
    owners: np.ndarray,
    temperature: float,
    gibbs: bool,
    edits: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray]:
    """The new owners, their log joint, and which edits were accepted. `owners` is used up.

    Raising the likelihood to 1 / T is the same as multiplying the noise variance by T.
    """
    hot = Scales(scales.alpha, scales.noise * temperature, scales.prior, scales.pixels)
    if gibbs:
        owners = _gibbs(x, hot, rng, owners)
    accepted, log_now = np.zeros(len(edits), np.int64), _log_density(x, hot, owners)
    for i in range(len(edits)):
        edit = propose(edits[i], owners, hints, rng)
        if edit.log_ratio > -np.inf:
            edited = _apply(owners, edit)[0]
            log_edited = _log_density(x, hot, edited)
            if math.log(uniform(rng)) < log_edited - log_now + edit.log_ratio:
                owners, log_now, accepted[i] = edited, log_edited, 1
    if temperature != 1:
        log_now = _log_density(x, scales, owners)
    return owners, log_now - log_orderings(owners) - scales.alpha * harmonic(len(x)), accepted
