"""How a model's signals become a person's responses: a class for each likelihood.

Read `base`, which says what a likelihood must offer, then any one of them, and then `table`, which names them:

    choice       one of several options, by the Luce rule
    yes_no       yes or no, by a logistic function of the evidence
    rating       a step on a scale, with even or uneven thresholds
    continuous   a number, with normal noise
    means        published means, with their standard errors

A user's own likelihood extends one of these classes, and `fit.likelihood=MODULE.CLASS` selects it.
"""

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.likelihoods.base import Likelihood, OptionLikelihood, ScaleLikelihood
from thali.analysis.fitting.likelihoods.choice import ChoiceLikelihood
from thali.analysis.fitting.likelihoods.continuous import ContinuousLikelihood
from thali.analysis.fitting.likelihoods.means import MeansLikelihood
from thali.analysis.fitting.likelihoods.rating import OrdinalLikelihood, RatingLikelihood
from thali.analysis.fitting.likelihoods.yes_no import YesNoLikelihood

__all__ = [
    "Bounds",
    "ChoiceLikelihood",
    "ContinuousLikelihood",
    "Likelihood",
    "MeansLikelihood",
    "OptionLikelihood",
    "OrdinalLikelihood",
    "RatingLikelihood",
    "ScaleLikelihood",
    "YesNoLikelihood",
]
