"""How much two columns depend on each other, which guides the proposals that move many columns at once."""

import math

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.mixtures.crosscat.views import CODES


@allocating
def new_counts() -> np.ndarray:
    """Scratch for `dependence`: a table of two columns' codes, with its margins last."""
    return np.empty((CODES + 1, CODES + 1), np.int64)


@kernel
def dependence(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> float:
    """The mutual information of two columns' codes, in nats, times the number of rows that have both."""
    for a in range(CODES + 1):
        for b in range(CODES + 1):
            counts[a, b] = 0
    for i in range(len(first)):
        if first[i] >= 0 and second[i] >= 0:
            counts[first[i], second[i]] += 1
    for a in range(CODES):
        for b in range(CODES):
            counts[a, CODES] += counts[a, b]
            counts[CODES, b] += counts[a, b]
            counts[CODES, CODES] += counts[a, b]
    total = 0.0
    for a in range(CODES):
        for b in range(CODES):
            if counts[a, b]:
                total += counts[a, b] * math.log(
                    counts[a, b] * counts[CODES, CODES] / counts[a, CODES] / counts[CODES, b]
                )
    return total


@allocating
def mark_closest(codes: np.ndarray, anchor: int, count: int, marks: np.ndarray) -> None:
    """Mark the anchor with 1, and the columns that depend on it most, up to `count` in all. The others get 0."""
    counts, strengths = new_counts(), np.empty(len(codes))
    for j in range(len(codes)):
        marks[j], strengths[j] = j == anchor, dependence(codes[j], codes[anchor], counts)
    for _ in range(min(count, len(codes)) - 1):
        best = -1
        for j in range(len(codes)):
            if not marks[j] and (best < 0 or strengths[j] > strengths[best]):
                best = j
        marks[best] = 1
