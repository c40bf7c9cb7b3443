"""Sums and products over an image, kept in several parts so that no step waits for the one before."""

import math

import numpy as np

from thali.model.jit.decorators import inlined, kernel

SAFE = 1e150  # the product of two numbers that are within this factor of 1 is a double


@inlined
def sum_at(values: np.ndarray, places: np.ndarray) -> float:
    """Σ values[places]."""
    a = b = c = d = 0.0
    for four in range(len(places) // 4):
        at = places[4 * four :]
        a, b, c, d = a + values[at[0]], b + values[at[1]], c + values[at[2]], d + values[at[3]]
    for rest in range(len(places) // 4 * 4, len(places)):
        a += values[places[rest]]
    return a + b + c + d


@inlined
def dot_at(weights: np.ndarray, values: np.ndarray, places: np.ndarray) -> float:
    """Σ weights × values[places]."""
    a = b = c = d = 0.0
    for four in range(len(places) // 4):
        w, at = weights[4 * four :], places[4 * four :]
        a, b = a + w[0] * values[at[0]], b + w[1] * values[at[1]]
        c, d = c + w[2] * values[at[2]], d + w[3] * values[at[3]]
    for rest in range(len(places) // 4 * 4, len(places)):
        a += weights[rest] * values[places[rest]]
    return a + b + c + d


@kernel
def log_product(factors: np.ndarray) -> float:
    """Of factors that are within SAFE of 1. They are overwritten, as each half is folded onto the other."""
    total, count = 0.0, len(factors)
    while count > 1:
        half, outside = count // 2, 0
        kept, folded = factors[:half], factors[count - half : count]
        for i in range(half):
            kept[i] *= folded[i]
            outside += (kept[i] < 1 / SAFE) | (kept[i] > SAFE)
        for i in range(half if outside else 0):
            if not 1 / SAFE <= kept[i] <= SAFE:
                total, kept[i] = total + math.log(kept[i]), 1.0
        count -= half
    return total + math.log(factors[0])
