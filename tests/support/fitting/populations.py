"""People whose parameters are measured with normal noise, so that their posteriors and the population's are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tests.support.fitting.worlds import candidate
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.predictors import RegressionDesign, with_lower_terms
from thali.analysis.fitting.within import with_copies

ONE_OCCASION = pd.DataFrame(index=[0])


def groups(codes, levels="ab"):
    return pd.Categorical.from_codes(np.asarray(codes), list(levels))


def model_with(*terms, occasions=ONE_OCCASION, others=0):
    """`model.x` has these predictors, and some other parameters have none."""
    bounds = {name: Bounds(0, 1) for name in ("model.x", *(f"model.other{n}" for n in range(others)))}
    expanded = with_lower_terms(term.split(":") for term in terms)
    return with_copies(replace(candidate(bounds), predictors={"model.x": expanded}), occasions)


def design_of(people, *terms, occasions=ONE_OCCASION, others=0):
    return RegressionDesign(model_with(*terms, occasions=occasions, others=others), people, occasions)


def posterior_draws(measured, errors, rng, count=500):
    """(people, draws, dimensions), under the standard normal prior. Each dimension's draws are spread evenly."""
    share = 1 / (1 + np.broadcast_to(errors, measured.shape) ** 2)
    evenly = ndtri((np.arange(count) + 0.5) / count)[:, None] * np.ones((len(measured), 1, measured.shape[1]))
    return (share * measured)[:, None] + np.sqrt(1 - share)[:, None] * rng.permuted(evenly, axis=1)


def as_fit(z):
    return Fit(z, len(z), 0.0, 0.0, np.zeros(1), 0.0, np.empty((0, z.shape[1])))


def excludes_zero(draws):
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return (low > 0) | (high < 0)
