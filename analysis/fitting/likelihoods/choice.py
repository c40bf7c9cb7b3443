"""One of several options, by the Luce rule: P^γ / Σ P^γ over those that are offered."""

import numpy as np

from thali.analysis.fitting.likelihoods.base import LAPSE, OptionLikelihood, Parameters, luce_exponent
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.space import Values
from thali.analysis.response import Luce


class ChoiceLikelihood(OptionLikelihood):
    """The Luce rule over the options that are offered, with lapses."""

    def parameters(self, questions: Questions) -> Parameters:
        return {"gamma": luce_exponent(questions), **LAPSE}

    def chances(self, signals: np.ndarray, offered: np.ndarray, values: Values) -> np.ndarray:
        uniform = offered / offered.sum(1, keepdims=True)
        luce = Luce.plain(np.broadcast_to(values["gamma"], signals.shape[-1]))
        shares = luce.respond(np.where(offered[..., None], signals, -np.inf).T).T
        return (1 - values["lapse"]) * shares + values["lapse"] * uniform[..., None]

    def log_probability(
        self, signals: np.ndarray, offered: np.ndarray, response: np.ndarray, values: Values
    ) -> np.ndarray:
        # The short way holds only for this class's own `chances`, which a subclass may have replaced.
        if type(self).chances is ChoiceLikelihood.chances and offered.shape[1] <= 2 and offered.all():
            return log_logistic(evidence_for_second(signals), values["gamma"], values["lapse"], response)
        return super().log_probability(signals, offered, response, values)


def evidence_for_second(signals: np.ndarray) -> np.ndarray:
    return signals[:, 1] - signals[:, 0] if signals.shape[1] == 2 else signals[:, 0]


def log_logistic(evidence: np.ndarray, slope: np.ndarray, lapse: np.ndarray, response: np.ndarray) -> np.ndarray:
    """The log chance of a response of 0 or 1, where that of 1 is (1 − lapse) logistic(slope × evidence) + lapse / 2."""
    against = evidence * (1 - 2 * response[:, None]) * slope
    np.exp(np.maximum(against, -40, out=against), out=against)
    against += 1
    chances = np.divide(1 - lapse, against, out=against)
    chances += lapse / 2
    return np.log(chances, out=chances)
