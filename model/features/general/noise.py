"""The noisy-OR likelihood with missing pixels, as tables by a pixel's code. No other kernel samples by its formula.

Each of an object's pixels reads at most one pixel of a feature's image. So, given the other features, the log
likelihood is linear in the image: Σ y_p field_p.
"""

import math

import numpy as np

from thali.model.features.general.state import CODES, OFF, ON, State
from thali.model.features.packed.likelihood import log_complement
from thali.model.features.packed.state import NOT_OWNED
from thali.model.features.shared.bits import fill
from thali.model.jit.decorators import allocating, kernel

LOG, GAIN, RATIO = range(3)  # a pixel's tempered log likelihood, its gain from one more cover, and exp(gain)


@kernel
def tabulate(b: State, table: np.ndarray, log_spared: float, covers: int) -> None:
    """For covers up to the one given, where features that are summed out spare each pixel with some probability."""
    log_bare, log_miss = math.log1p(-b.s.epsilon) + log_spared, math.log1p(-b.s.lam)
    for c in range(covers + 2):
        table[LOG, CODES * c + OFF] = b.s.beta * (log_bare + c * log_miss)
        table[LOG, CODES * c + ON] = b.s.beta * log_complement(log_bare + c * log_miss)
    for code in range(CODES * (covers + 1)):
        table[GAIN, code] = table[LOG, code + CODES] - table[LOG, code]
        table[RATIO, code] = math.exp(table[GAIN, code])


@kernel
def reset_noise(b: State) -> None:
    tabulate(b, b.plain, 0.0, len(b.n_owners))


@kernel
def log_sparing(b: State) -> float:
    """log(1 − λθ): a new feature spares a pixel with this probability, if its pixels are independent and unscaled."""
    return math.log1p(-b.s.lam * b.s.theta)


@kernel
def log_object(b: State, table: np.ndarray, n: int) -> float:
    codes, logs, total = b.codes[n], table[LOG], 0.0
    for d in range(len(codes)):
        total += logs[codes[d]]
    return total


@kernel
def log_objects(b: State, first: int, end: int) -> float:
    total = 0.0
    for n in range(first, end):
        total += log_object(b, b.plain, n)
    return total


@kernel
def look_up(b: State, values: np.ndarray, n: int) -> None:
    """Fill b.gains from one row of a table."""
    codes, gains = b.codes[n], b.gains
    for d in range(len(codes)):
        gains[d] = values[codes[d]]


@kernel
def score_placements(b: State, table: np.ndarray, n: int, k: int, first: int, count: int) -> None:
    """scores[i]: what object n gains from feature k under transformation first + i."""
    look_up(b, table[GAIN], n)
    image, gains = b.images[k], b.gains
    for i in range(count):
        sources, total = b.sources[first + i], 0.0
        for d in range(len(gains)):
            total += gains[d] * image[sources[d]]
        b.scores[i] = total


@kernel
def gather_field(b: State, table: np.ndarray, k: int) -> None:
    """Fill b.field for feature k, which is lifted."""
    field, gains = b.field, table[GAIN]
    fill(field, 0.0)
    for n in range(b.s.n_objects):
        if b.placement[k, n] != NOT_OWNED:
            codes, sources = b.codes[n], b.sources[b.placement[k, n]]
            for d in range(len(codes)):
                field[sources[d]] += gains[codes[d]]


@allocating
def count_pixels(b: State) -> np.ndarray:
    """The counts that `slice_parameters` takes."""
    counts = np.zeros(b.s.n_features + 4, np.int64)
    for d in range(b.s.n_pixels):
        for k in range(b.s.n_features):
            counts[0] += b.images[k, d]
        for n in range(b.s.n_objects):
            cover, value = b.codes[n, d] // CODES, b.codes[n, d] % CODES
            counts[1] += value == OFF
            counts[2] += cover * (value == OFF)
            counts[3 + cover] += value == ON
    return counts
