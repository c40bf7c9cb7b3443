"""Counts over rows that hold one number for each object or pixel."""

import numpy as np

from thali.model.jit.decorators import inlined


@inlined
def count_on(row: np.ndarray) -> int:
    total = 0
    for n in range(len(row)):
        total += row[n]
    return total


@inlined
def count_differences(a: np.ndarray, b: np.ndarray) -> int:
    total = 0
    for n in range(len(a)):
        total += a[n] != b[n]
    return total
