"""The Indian buffet models written plainly, on dense arrays. The packed kernels are tested against this."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import poisson

NOT_OWNED = MISSING = -1


class State(NamedTuple):
    placement: np.ndarray  # (features, objects): an index into `shifts`, or NOT_OWNED
    images: np.ndarray  # (features, height, width)
    translations: str
    alpha: float
    epsilon: float
    lam: float
    theta: float

    @property
    def shifts(self):
        return list_shifts(self.translations, self.images.shape[1:])

    @property
    def n_owners(self):
        return (self.placement != NOT_OWNED).sum(1)


def list_shifts(translations, shape):
    """(quarter turns, mirrored, down, across). After the axes, `translations` may say turned and mirrored."""
    axes, *more = translations.split()
    downs = range(shape[0]) if axes in ("vertical", "both") else [0]
    acrosses = range(shape[1]) if axes in ("horizontal", "both") else [0]
    turns = [0] if "turned" not in more else range(4) if shape[0] == shape[1] and axes in ("both", "none") else [0, 2]
    return list(itertools.product(turns, [False, True] if "mirrored" in more else [False], downs, acrosses))


def transform(images, shift):
    turns, mirrored, down, across = shift
    return np.roll(np.rot90(images[..., ::-1] if mirrored else images, turns, (-2, -1)), (down, across), (-2, -1))


def undo(images, shift):
    turns, mirrored, down, across = shift
    back = np.rot90(np.roll(images, (-down, -across), (-2, -1)), -turns, (-2, -1))
    return back[..., ::-1] if mirrored else back


def placed(state, k, r):
    return transform(state.images[k].astype(int), state.shifts[r])


def cover(state, without=()):
    """(objects, height, width): how many placed features have each pixel."""
    total = np.zeros((state.placement.shape[1], *state.images.shape[1:]), int)
    for k, row in enumerate(state.placement):
        for r in set(row) - {NOT_OWNED} if k not in without else ():
            total[row == r] += placed(state, k, r)
    return total


def log_pixels(state, pixels, covers, unseen=0):
    """log P(pixel | its cover), with `unseen` more features whose images are summed out."""
    log_off = np.log1p(-state.epsilon) + covers * np.log1p(-state.lam) + unseen * np.log1p(-state.lam * state.theta)
    return np.where(pixels == MISSING, 0, np.where(pixels, np.log(-np.expm1(log_off)), log_off))


def log_joint(state, objects):
    n = len(objects)
    log_owners = len(state.images) * math.log(state.alpha) - state.alpha * sum(1 / i for i in range(1, n + 1))
    for copies in Counter(row.tobytes() for row in state.placement != NOT_OWNED).values():
        log_owners -= math.lgamma(copies + 1)
    for m in state.n_owners:
        log_owners += math.lgamma(n - m + 1) + math.lgamma(m) - math.lgamma(n + 1)
    log_images = np.where(state.images, np.log(state.theta), np.log1p(-state.theta)).sum()
    log_shifts = -state.n_owners.sum() * math.log(len(state.shifts))
    return log_owners + log_images + log_shifts + log_pixels(state, objects, cover(state)).sum()


def placement_gains(state, objects, n, k):
    """(shifts,): the gain in log likelihood when object n has feature k at each shift, over not having it."""
    others = cover(state, without=[k])[n]
    without = log_pixels(state, objects[n], others)
    shifts = range(len(state.shifts))
    return np.array([(log_pixels(state, objects[n], others + placed(state, k, r)) - without).sum() for r in shifts])


def placement_conditional(state, objects, n, k):
    """(shifts + 1,): the probability that object n has feature k at each shift, and last that it hasn't."""
    share = (np.delete(state.placement[k], n) != NOT_OWNED).sum() / len(objects)
    logs = np.append(np.log(share / len(state.shifts)) + placement_gains(state, objects, n, k), np.log1p(-share))
    return np.exp(logs - logsumexp(logs))


def pattern_scores(state, objects, block, inverse_temperature=1.0):
    """(2^len(block), height, width): log prior plus tempered gain, when just the images in a pattern have the pixel.

    An object must place all of the block's features alike.
    """
    others, rows, shifts = cover(state, without=block), state.placement[list(block)], state.shifts
    scores = []
    for pattern in itertools.product((0, 1), repeat=len(block)):
        added = np.array(pattern) @ (rows != NOT_OWNED)
        gains = log_pixels(state, objects, others + added[:, None, None]) - log_pixels(state, objects, others)
        score = np.full(objects.shape[1:], np.where(pattern, np.log(state.theta), np.log1p(-state.theta)).sum())
        for r in set(rows.max(0)) - {NOT_OWNED}:
            score += inverse_temperature * undo(gains[rows.max(0) == r].sum(0), shifts[r])
        scores.append(score)
    return np.array(scores)


def image_log_odds(state, objects, k, inverse_temperature=1.0):
    """(height, width): the conditional log odds of each pixel of image k."""
    blank, inked = pattern_scores(state, objects, [k], inverse_temperature)
    return inked - blank


def singletons_conditional(state, objects, n, most=60):
    """(most,): the probability of each number of features that object n alone owns. The state holds none of them."""
    covers = cover(state)[n]
    logs = poisson.logpmf(range(most), state.alpha / len(objects))
    logs += [log_pixels(state, objects[n], covers, j).sum() for j in range(most)]
    return np.exp(logs - logsumexp(logs))


def log_predictive(state, item, new_features=True, most=60):
    """log P(item is the next object), summed over every row of placements and up to `most` new features."""
    n, shifts = state.placement.shape[1] + 1, len(state.shifts)
    covers, log_rows = np.zeros((1, item.size), np.int8), np.zeros(1)
    for k, m in enumerate(state.n_owners):
        options = np.array([np.zeros(item.size), *(placed(state, k, r).ravel() for r in range(shifts))], np.int8)
        covers = (covers[:, None] + options).reshape(-1, item.size)
        log_rows = (log_rows[:, None] + np.log([1 - m / n, *[m / n / shifts] * shifts])).ravel()
    levels, lit = np.arange(len(state.images) + 1), item.ravel() == 1
    on, off = (np.stack([(covers[:, which] == c).sum(1) for c in levels], 1) for which in (lit, item.ravel() == 0))

    def given(j):
        return logsumexp(log_rows + on @ log_pixels(state, 1, levels, j) + off @ log_pixels(state, 0, levels, j))

    if not new_features:
        return given(0)
    return logsumexp(poisson.logpmf(range(most), state.alpha / n) + [given(j) for j in range(most)])
