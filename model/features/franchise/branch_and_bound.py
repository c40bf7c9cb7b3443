"""P(a new image | its category, a draw), by branch and bound over how many copies it has of each image.

Copies come from the category's features, and from Poisson(rate) new features that choose images by the CRP. With F
features so far, e_t new ones on image t, which has u_t, and fresh images with a_i each, making j in all, the prior is

    exp(−rate) rate^j / (F + β)^(j) × ∏_t u_t^(e_t) / e_t! × ∏_i β / (i a_i),  where x^(j) is the rising factorial.

Fresh images are summed out, and so only add to the background noise. Their number is summed over, and their a_i are
drawn, which leaves the result unbiased. The bounds of the branches that are dropped add up to the error.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import log_add, log_sum, pick
from thali.model.jit.struct_ref import by_reference

NEGLIGIBLE = 14.0  # nats below the sum so far
MOST_NODES = 20_000  # with no fresh image; with i of them, this over 1 + i²


class CopyPrior(NamedTuple):
    """Under one draw, the prior on how many copies of each image a new object of one category has."""

    rate: float
    beta: float
    seats: float  # F + β
    theta: float
    off_log: float  # log P(off | cover c) is off_log + c off_gain
    off_gain: float
    old: np.ndarray  # (images, copies): the chance of so many from the category's features
    new: np.ndarray  # (images, copies): rate^e u^(e) / e!
    bounds: np.ndarray  # (images, copies): the log of a bound on the image's factor in the prior


@kernel
def _log_prior(prior: CopyPrior, copies: np.ndarray, seats: float, terms: np.ndarray) -> float:
    """The product over images is a polynomial, whose jth term is for j new features."""
    terms[0], degree = 1.0, 0
    for t in range(len(copies)):
        for j in range(degree + copies[t], -1, -1):
            term = 0.0
            for e in range(j - degree if j > degree else 0, (j if j < copies[t] else copies[t]) + 1):
                term += terms[j - e] * prior.new[t, e] * prior.old[t, copies[t] - e]
            terms[j] = term
        degree += copies[t]
    total = 0.0
    for j in range(degree, -1, -1):
        total = terms[j] + total / (seats + j)
    return math.log(total)


@kernel
def _gains(prior: CopyPrior, covers: np.ndarray, on_log: np.ndarray, off_cover: int, out: np.ndarray) -> None:
    """The gain in log likelihood from each number of copies of image t. covers[c] of its lit pixels have cover c."""
    for w in range(len(out)):
        out[w] = w * off_cover * prior.off_gain
    for c in range(len(covers)):
        if covers[c]:
            for w in range(len(out)):
                out[w] += covers[c] * (on_log[c + w] - on_log[c])
            covers[c] = 0


@allocating
def _sum_copies(
    prior: CopyPrior,
    lit: np.ndarray,
    off_covers: np.ndarray,
    off_log: float,
    seats: float,
    log_known: float,
    budget: int,
) -> tuple[float, float]:
    """log Σ prior × P(lit pixels on) × the cost of covering blank ones; and the log of a bound on what was dropped.

    An image gains less the more cover there is, so the later images add at most what each would to a bare object, and
    at most what would explain every pixel that is lit.
    """
    count, options = prior.bounds.shape
    on_log = np.zeros((count + 1) * options)
    covers = np.zeros(count * options + 1, np.int64)
    terms = np.zeros(count * options + 1)
    for c in range(len(on_log)):
        on_log[c] = math.log(-math.expm1(off_log + c * prior.off_gain))
    gains, reach = np.zeros((count + 1, options)), np.zeros((count + 1, options))
    later, capped = np.zeros(count + 1), np.zeros(count + 1)
    for t in range(count - 1, -1, -1):
        for d in range(lit.shape[1]):
            covers[0] += lit[t, d]
        _gains(prior, covers, on_log, off_covers[t], gains[t])
        for w in range(options):
            reach[0, w] = prior.bounds[t, w] + w * off_covers[t] * prior.off_gain
            gains[t, w] = prior.bounds[t, w] + gains[t, w]
        later[t], capped[t] = later[t + 1] + log_sum(gains[t]), capped[t + 1] + log_sum(reach[0])
    cover, copies = np.zeros(lit.shape[1], np.int64), np.zeros(count, np.int64)
    log_lit, log_off_cover, log_bound = np.zeros(count + 1), np.zeros(count + 1), np.zeros(count + 1)
    log_lit[0], total, dropped, t, entering = len(cover) * on_log[0], -np.inf, -np.inf, 0, True
    while t >= 0:
        budget -= entering
        if t == count:
            total = log_add(total, log_lit[t] + log_off_cover[t] + _log_prior(prior, copies, seats, terms))
            t, entering = t - 1, False
            continue
        if entering:
            for d in range(len(cover)):
                covers[cover[d]] += lit[t, d]
            _gains(prior, covers, on_log, 0, gains[t])
            for w in range(options):
                ceiling = log_lit[t] + gains[t, w] + later[t + 1]
                ceiling = ceiling if ceiling < capped[t + 1] else capped[t + 1]
                reach[t, w] = (
                    log_bound[t] + prior.bounds[t, w] + log_off_cover[t] + w * off_covers[t] * prior.off_gain + ceiling
                )
        best = 0
        for w in range(options):
            best = w if reach[t, w] > reach[t, best] else best
        entering = budget + count > 0 and reach[t, best] > log_add(total, log_known) - NEGLIGIBLE
        best = best if entering else 0
        for d in range(len(cover) if best != copies[t] else 0):
            cover[d] += (best - copies[t]) * lit[t, d]
        copies[t] = best
        if entering:
            reach[t, best], log_bound[t + 1] = -np.inf, log_bound[t] + prior.bounds[t, best]
            log_lit[t + 1] = log_lit[t] + gains[t, best]
            log_off_cover[t + 1] = log_off_cover[t] + best * off_covers[t] * prior.off_gain
        else:
            dropped = log_add(dropped, log_sum(reach[t]))
        t += 1 if entering else -1
    return total, dropped


@entry
def log_predictive(
    prior: CopyPrior, lit: np.ndarray, off_covers: np.ndarray, blanks: int, stream: np.ndarray
) -> tuple[float, float]:
    """The log probability, and the log of a bound on what was dropped.

    `lit` is the images at the item's pixels that are on. `off_covers` counts how many of its `blanks` other
    pixels each image has.
    """
    prior = by_reference(prior)
    total = dropped = -np.inf
    log_weight = -prior.rate
    off_log = prior.off_log
    seats = prior.seats
    fresh = 0
    terms = np.zeros(prior.bounds.shape[1])
    while True:
        log_outside = log_weight + blanks * off_log
        # All further new features together multiply the prior by at most exp(rate).
        if log_outside + prior.rate < total - NEGLIGIBLE:
            return total, log_add(dropped, log_outside + prior.rate)
        budget = MOST_NODES // (1 + fresh * fresh) + 1
        log_found, log_dropped = _sum_copies(prior, lit, off_covers, off_log, seats, total - log_outside, budget)
        total, dropped = log_add(total, log_outside + log_found), log_add(dropped, log_outside + log_dropped)
        if prior.rate == 0:
            return total, dropped
        for a in range(1, len(terms) + 1):
            terms[a - 1] = a * math.log(prior.rate) - math.log(a) - math.lgamma(seats + a) + math.lgamma(seats)
        log_terms = log_sum(terms)
        copies, fresh = 1 + pick(stream, terms, log_terms), fresh + 1
        log_weight += math.log(prior.beta / fresh) + log_terms
        off_log, seats = off_log + math.log1p(prior.theta * math.expm1(copies * prior.off_gain)), seats + copies
