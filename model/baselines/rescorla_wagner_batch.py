"""The Rescorla-Wagner rule at many settings at once, for fitting."""

import math

import numpy as np

from thali.model.jit.decorators import entry


@entry
def expected_outcomes(cues: np.ndarray, outcomes: np.ndarray, rates: np.ndarray, initials: np.ndarray) -> np.ndarray:
    """V before each trial: (settings, trials). `rates` has a column for each outcome."""
    expected, weights = np.empty((len(rates), len(cues))), np.empty(cues.shape[1])
    for s in range(len(rates)):
        for j in range(len(weights)):
            weights[j] = 0.0
        for t in range(len(cues)):
            value, squares = initials[s], 0.0
            for j in range(len(weights)):
                value += weights[j] * cues[t, j]
                squares += cues[t, j] ** 2
            expected[s, t] = value
            if not math.isnan(outcomes[t]):
                rate = rates[s, int(outcomes[t])]
                step = rate / max(1.0, rate * squares) * (outcomes[t] - value)
                for j in range(len(weights)):
                    weights[j] += step * cues[t, j]
    return expected
