"""Assertions whose tolerance is Monte Carlo error.

Each comparison fails by chance less than once in 10^7 and the suite makes a few thousand, so any seed should do.
"""

import numpy as np
from scipy.stats import binom, norm, t

LEVEL = 1e-7


def assert_mean(values, expected, what="the mean", within=np.inf):
    """The values are independent. `within` is the widest tolerance at which the test is still worth having."""
    values = np.asarray(values, float)
    tolerance = t.isf(LEVEL / 2, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)) + 1e-9 * abs(expected)
    assert abs(values.mean() - expected) <= tolerance + 1e-12, (
        f"{what} is {values.mean():.5g}, not {expected:.5g} ± {tolerance:.2g}"
    )
    assert tolerance < within, f"{what} is only known to ± {tolerance:.2g}"


def assert_counts(counts, trials, chances):
    """Each count is Binomial(trials, its chance). Many counts share one level."""
    counts, chances = np.ravel(counts), np.clip(np.ravel(chances), 0, 1)
    tails = np.minimum(binom.cdf(counts, trials, chances), binom.sf(counts - 1, trials, chances))
    worst = tails.argmin()
    assert tails[worst] > LEVEL / 2 / len(counts), (
        f"count {worst} is {counts[worst]}, not {trials * chances[worst]:.1f}"
    )


def assert_total(counts, trials, chances):
    """The sum of independent binomial counts, which shows a small error that they all share."""
    expected, spread = trials * chances.sum(), np.sqrt(trials * (chances * (1 - chances)).sum())
    assert expected > 200, "too few events to tell"
    assert abs(counts.sum() - expected) < norm.isf(LEVEL / 10) * spread, f"{counts.sum()} events, not {expected:.0f}"


def assert_law(values, law):
    """Independent whole numbers follow the law, value by value and in the mean."""
    assert_counts(np.bincount(values, minlength=len(law)), len(values), law)
    assert_mean(values, law @ np.arange(len(law)))
