"""Yes or no. The chance of yes is logistic(slope × (evidence − criterion))."""

import numpy as np
from scipy.special import expit

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.likelihoods.base import LAPSE, OptionLikelihood, Parameters, luce_exponent
from thali.analysis.fitting.likelihoods.choice import evidence_for_second, log_logistic
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.space import Values


class YesNoLikelihood(OptionLikelihood):
    """A logistic function of the evidence for yes, with a criterion and lapses."""

    sharpness = "slope"
    in_standard_units = True  # a log probability's level and spread swing with the model's parameters

    def parameters(self, questions: Questions) -> Parameters:
        slope = Bounds(0.05, 20, log=True) if questions.form == "item" else luce_exponent(questions)
        return {"slope": slope, "criterion": Bounds(-3, 3), **LAPSE}

    def chances(self, signals: np.ndarray, offered: np.ndarray, values: Values) -> np.ndarray:
        odds = values["slope"] * (evidence_for_second(signals) - values["criterion"])
        return (1 - values["lapse"]) * expit(np.stack([-odds, odds], 1)) + values["lapse"] / 2

    def log_probability(
        self, signals: np.ndarray, offered: np.ndarray, response: np.ndarray, values: Values
    ) -> np.ndarray:
        # The short way holds only for this class's own `chances`, which a subclass may have replaced.
        if type(self).chances is YesNoLikelihood.chances and offered.shape[1] <= 2 and offered.all():
            evidence = evidence_for_second(signals) - values["criterion"]
            return log_logistic(evidence, values["slope"], values["lapse"], response)
        return super().log_probability(signals, offered, response, values)

    @classmethod
    def objection(cls, questions: Questions) -> str:
        too_many = questions.form == "value" or questions.places.shape[1] > 2
        return "the model predicts a value or one of many levels, not one of two" if too_many else ""
