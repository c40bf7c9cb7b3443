"""A few images summed out together. Given how often each object has each, pixels are independent.

The images must be out of the cover, so that the cover is the others' alone.
"""

import math

import numpy as np

from thali.model.features.franchise.state import FREE, FranchiseState, cover_object, log_gain
from thali.model.features.shared.counting import count_differences, count_on
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_sum, pick


@allocating
def count_copies(state: FranchiseState, images: np.ndarray, size: int) -> np.ndarray:
    """(objects, size): how many features with each of these images an object owns, and then zeros."""
    copies = np.zeros((len(state.labels), size), np.int64)
    for f in range(len(state.ties)):
        for i in range(len(images) if state.ties[f] != FREE else 0):
            if state.ties[f] == images[i]:
                for n in range(len(copies)):
                    copies[n, i] += state.owners[f, n]
    return copies


@kernel
def add_block_to_cover(state: FranchiseState, images: np.ndarray, copies: np.ndarray, sign: int) -> None:
    for n in range(len(copies)):
        for i in range(len(images)):
            if copies[n, i]:
                cover_object(state, n, images[i], sign * copies[n, i])


@allocating
def _group_objects(copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Objects grouped by their copies, with −1 for none; and the cover that is added, as (groups, patterns)."""
    groups, examples, count = np.zeros(len(copies), np.int64), np.zeros(len(copies), np.int64), 0
    for n in range(len(copies)):
        g = 0 if count_on(copies[n]) else -1
        while 0 <= g < count and count_differences(copies[examples[g]], copies[n]):
            g += 1
        if g == count:
            examples[count] = n
            count += 1
        groups[n] = g
    added = np.zeros((count, 1 << copies.shape[1]), np.int64)
    for g in range(count):
        for i in range(copies.shape[1]):
            for pattern in range(1 << i):
                added[g, pattern | 1 << i] = added[g, pattern] + copies[examples[g], i]
    return groups, added


@kernel
def _score_pixel(
    state: FranchiseState, d: int, groups: np.ndarray, added: np.ndarray, gains: np.ndarray, logs: np.ndarray
) -> None:
    for g in range(len(added)):
        for more in range(added[g, -1] + 1):
            gains[g, more] = 0.0
    for n in range(len(groups)):
        if groups[n] >= 0:
            for more in range(1, added[groups[n], -1] + 1):
                gains[groups[n], more] += log_gain(state, d, n, 0, more)
    for g in range(len(added)):
        for pattern in range(len(logs)):
            logs[pattern] += state.inverse_temperature * gains[g, added[g, pattern]]


@allocating
def collapse(state: FranchiseState, copies: np.ndarray) -> tuple[float, np.ndarray]:
    """log Σ_images P(images) × their gain in likelihood; and the log posterior of each pixel's patterns."""
    groups, added = _group_objects(copies)
    size, most = copies.shape[1], 0
    for g in range(len(added)):
        most = added[g, -1] if added[g, -1] > most else most
    prior, gains = np.zeros(1 << size), np.zeros((len(added), most + 1))
    prior[0] = size * math.log1p(-state.theta)
    for pattern in range(1, len(prior)):
        prior[pattern] = prior[pattern & pattern - 1] + math.log(state.theta) - math.log1p(-state.theta)
    logs, totals, total = np.zeros((len(state.data), len(prior))), np.zeros(len(state.data)), 0.0
    for d in range(len(logs)):
        alike = state.first_alike[d]
        known = alike < d and not count_differences(state.cover[alike], state.cover[d])
        for pattern in range(len(prior)):
            logs[d, pattern] = logs[alike, pattern] if known else prior[pattern]
        if known:
            totals[d] = totals[alike]
        else:
            _score_pixel(state, d, groups, added, gains, logs[d])
            totals[d] = log_sum(logs[d])
            for pattern in range(len(prior)):
                logs[d, pattern] -= totals[d]
        total += totals[d]
    return total, logs


@kernel
def draw_images(state: FranchiseState, stream: np.ndarray, images: np.ndarray, logs: np.ndarray) -> None:
    for d in range(len(logs)):
        pattern = pick(stream, logs[d], 0.0)
        for i in range(len(images)):
            state.images[images[i], d] = pattern >> i & 1
