"""The noisy-OR likelihood with missing pixels, as tables by a pixel's code. No other kernel samples by its formula.

Each of an object's pixels reads at most one pixel of a feature's image. So, given the other features, the log
likelihood is linear in the image: Σ y_p field_p.
"""

import math

import numpy as np

from thali.model.features.general.correlation import correlate_image, count_shifts, load_image
from thali.model.features.general.reductions import dot_at, sum_at
from thali.model.features.general.state import CODES, OFF, ON, GeneralState
from thali.model.features.shared.bits import fill
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_complement
from thali.model.jit.decorators import allocating, kernel

LOG, GAIN, RATIO = range(3)  # a pixel's tempered log likelihood, its gain from one more cover, and exp(gain)


@kernel
def tabulate(state: GeneralState, table: np.ndarray, log_spared: float, covers: int) -> None:
    """For covers up to the one given, where features that are summed out spare each pixel with some probability."""
    log_bare, log_miss = math.log1p(-state.scalars.epsilon) + log_spared, math.log1p(-state.scalars.lam)
    for c in range(covers + 2):
        table[LOG, CODES * c + OFF] = state.scalars.inverse_temperature * (log_bare + c * log_miss)
        table[LOG, CODES * c + ON] = state.scalars.inverse_temperature * log_complement(log_bare + c * log_miss)
    for code in range(CODES * (covers + 1)):
        table[GAIN, code] = table[LOG, code + CODES] - table[LOG, code]
        table[RATIO, code] = math.exp(table[GAIN, code])


@kernel
def reset_noise(state: GeneralState) -> None:
    tabulate(state, state.likelihood, 0.0, len(state.n_owners))


@kernel
def log_sparing(state: GeneralState) -> float:
    """log(1 − λθ): a new feature spares a pixel with this probability, if its pixels are independent and unscaled."""
    return math.log1p(-state.scalars.lam * state.scalars.theta)


@kernel
def log_object(state: GeneralState, table: np.ndarray, n: int) -> float:
    return sum_at(table[LOG], state.codes[n])


@kernel
def log_objects(state: GeneralState, first: int, end: int) -> float:
    total = 0.0
    for n in range(first, end):
        total += log_object(state, state.likelihood, n)
    return total


@kernel
def look_up(state: GeneralState, values: np.ndarray, n: int) -> None:
    """Fill state.gains from one row of a table."""
    codes, gains = state.codes[n], state.gains
    for d in range(len(codes)):
        gains[d] = values[codes[d]]


@kernel
def score_placements(state: GeneralState, table: np.ndarray, n: int, k: int, first: int, count: int) -> None:
    """scores[i]: what object n gains from feature k under transformation first + i."""
    shifts = count_shifts(state)
    if shifts > 1:
        for start in range(0, count, shifts):
            correlate_image(state, table[GAIN], n, k, (first + start) // shifts, state.scores[start:])
        return
    look_up(state, table[GAIN], n)
    load_image(state, k)
    for i in range(count):
        state.scores[i] = dot_at(state.gains, state.field, state.sources[first + i])


@kernel
def gather_field(state: GeneralState, table: np.ndarray, k: int) -> None:
    """Fill state.field for feature k, which is out of the cover."""
    field, gains = state.field, table[GAIN]
    fill(field, 0.0)
    for n in range(state.scalars.n_objects):
        if state.placement[k, n] != NOT_OWNED:
            codes, sources = state.codes[n], state.sources[state.placement[k, n]]
            for d in range(len(codes)):
                if sources[d] < len(codes):
                    field[sources[d]] += gains[codes[d]]


@allocating
def count_pixels(state: GeneralState) -> np.ndarray:
    """The counts that `slice_parameters` takes."""
    counts = np.zeros(state.scalars.n_features + 4, np.int64)
    for d in range(state.scalars.n_pixels):
        for k in range(state.scalars.n_features):
            counts[0] += state.images[k, d]
        for n in range(state.scalars.n_objects):
            cover, value = state.codes[n, d] // CODES, state.codes[n, d] % CODES
            counts[1] += value == OFF
            counts[2] += cover * (value == OFF)
            counts[3 + cover] += value == ON
    return counts
