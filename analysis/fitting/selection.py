"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014): people may differ in which model is theirs.

The models' frequencies are Dirichlet(1/K, ..., 1/K), and each person's model is drawn from them. The posterior is the
usual variational one, so that the figures can be set beside those of other software.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, digamma, entr, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

MOST_STEPS, TOLERANCE = 10_000, 1e-9
QUADRATURE_POINTS = 20_000


class ModelSelection(NamedTuple):
    counts: np.ndarray  # (models,): the frequencies' posterior is the Dirichlet distribution with these weights
    attributions: np.ndarray  # (people, models)
    omnibus_risk: float  # the probability that all models are equally frequent

    @property
    def exceedance(self) -> np.ndarray:
        """That each model is the most frequent: the mean, over its gamma variate, of the others' all being less."""
        levels, found = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS, np.empty(len(self.counts))
        for model, count in enumerate(self.counts):
            others = np.delete(self.counts, model)[:, None]
            found[model] = gammainc(others, gammaincinv(count, levels)).prod(0).mean()
        return found / found.sum()


def select(log_evidence: np.ndarray) -> ModelSelection:
    """From (people, models)."""
    logs, models = log_evidence - log_evidence.max(1, keepdims=True), log_evidence.shape[1]
    counts = prior = np.full(models, 1 / models)
    for _ in range(MOST_STEPS):
        attributions = softmax(logs + digamma(counts), axis=1)
        counts, before = prior + attributions.sum(0), counts
        if np.abs(counts - before).max() < TOLERANCE:
            break
    # With the counts at their optimum, the terms in the expected log frequencies cancel.
    bound = (attributions * logs + entr(attributions)).sum() + _log_beta(counts) - _log_beta(prior)
    if_equal = (logsumexp(logs, axis=1) - np.log(models)).sum()
    return ModelSelection(counts, attributions, float(expit(if_equal - bound)))


def _log_beta(weights: np.ndarray) -> float:
    return gammaln(weights).sum() - gammaln(weights.sum())


def selection_tables(common: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """From the `comparison` rows of those whom every model fitted: `model_frequencies`, and each row's probability."""
    person, model = pd.factorize(common["participant"]), pd.factorize(common["model"])
    if min(len(person[1]), len(model[1])) < 2:
        return pd.DataFrame(), pd.Series(dtype=float)
    logs = np.empty((len(person[1]), len(model[1])))
    logs[person[0], model[0]] = common["log_evidence"]
    found = select(logs)
    counts, risk, exceedance = found.counts, found.omnibus_risk, found.exceedance
    frequencies = pd.DataFrame(
        {
            "model": model[1],
            "frequency": counts / counts.sum(),
            "low": betaincinv(counts, counts.sum() - counts, 0.025),
            "high": betaincinv(counts, counts.sum() - counts, 0.975),
            "exceedance": exceedance,
            "protected_exceedance": (1 - risk) * exceedance + risk / len(counts),
            "omnibus_risk": risk,
        }
    )
    ordered = frequencies.sort_values("frequency", ascending=False, kind="stable")
    return ordered, pd.Series(found.attributions[person[0], model[0]], common.index)
