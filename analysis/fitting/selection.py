"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014): people may differ in which model is theirs.

The models' frequencies are uniform on the simplex, and each person's model is drawn from them. The usual variational
posterior is far too sure where people's data tell the models apart poorly. So the posterior is sampled, and the
variational figures stand beside it, for comparison with other software.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import digamma, entr, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax

from thali.analysis.fitting.mixture import systematic

PARTICLES, DRAWS_FOR_PEOPLE = 40_000, 4000
MOST_STEPS, TOLERANCE = 10_000, 1e-9
QUADRATURE_POINTS = 20_000


class ModelSelection(NamedTuple):
    frequency: np.ndarray  # (models,)
    exceedance: np.ndarray
    log_evidence: float  # of everybody, where the frequencies are free

    def omnibus_risk(self, logs: np.ndarray) -> float:
        """The probability that all models are equally frequent, which has even odds beforehand."""
        return float(expit((logsumexp(logs, axis=1) - np.log(logs.shape[1])).sum() - self.log_evidence))

    def protected_exceedance(self, logs: np.ndarray) -> np.ndarray:
        risk = self.omnibus_risk(logs)
        return (1 - risk) * self.exceedance + risk / logs.shape[1]


def sampled(logs: np.ndarray, rng: np.random.Generator) -> tuple[ModelSelection, np.ndarray]:
    """From log evidences (people, models), with draws of the frequencies.

    With the frequencies summed out, people join models as in Pólya's urn. A particle filter takes them in turn, the
    clearest first, and each particle holds the models' counts.
    """
    counts, log_evidence = np.ones((PARTICLES, logs.shape[1])), 0.0
    log_weights, chances = np.zeros(PARTICLES), softmax(logs, axis=1)
    for seen, person in enumerate(np.argsort(-chances.max(1), kind="stable")):
        summed = (counts * chances[person]).cumsum(1)
        log_weights += np.log(summed[:, -1] / (logs.shape[1] + seen))
        weights = softmax(log_weights)
        if seen == len(logs) - 1 or weights @ weights > 2 / PARTICLES:
            log_evidence += logsumexp(log_weights) - np.log(PARTICLES)
            ancestors = systematic(weights, PARTICLES, rng.random())
            counts, summed, log_weights = counts[ancestors], summed[ancestors], np.zeros(PARTICLES)
        counts[range(PARTICLES), (summed[:, :-1] < summed[:, -1:] * rng.random((PARTICLES, 1))).sum(1)] += 1
    draws = rng.gamma(rng.permutation(counts))
    draws /= draws.sum(1, keepdims=True)
    exceedance = np.bincount(draws.argmax(1), minlength=logs.shape[1]) / PARTICLES
    frequency = (counts / counts.sum(1, keepdims=True)).mean(0)
    return ModelSelection(frequency, exceedance, log_evidence + logsumexp(logs, axis=1).sum()), draws


def variational(logs: np.ndarray) -> ModelSelection:
    """Under the prior that the package groupBMC has by default: a Dirichlet distribution with weights of 1/K."""
    counts = prior = np.full(logs.shape[1], 1 / logs.shape[1])
    for _ in range(MOST_STEPS):
        attributions = softmax(logs + digamma(counts), axis=1)
        counts, before = prior + attributions.sum(0), counts
        if np.abs(counts - before).max() < TOLERANCE:
            break
    # With the counts at their optimum, the terms in the expected log frequencies cancel.
    bound = (attributions * logs + entr(attributions)).sum()
    bound += gammaln(counts).sum() - gammaln(counts.sum()) - gammaln(prior).sum()
    return ModelSelection(counts / counts.sum(), _exceedance(counts), bound)


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """Under a Dirichlet distribution: the mean, over a model's gamma variate, of the others' all being less."""
    levels = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
    found = np.array(
        [
            gammainc(np.delete(counts, model)[:, None], gammaincinv(count, levels)).prod(0).mean()
            for model, count in enumerate(counts)
        ]
    )
    return found / found.sum()


def selection_tables(common: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    """From the `comparison` rows of those whom every model fitted: `model_frequencies`, and each row's probability."""
    (person, people), (model, models) = (pd.factorize(common[name]) for name in ("participant", "model"))
    if min(len(people), len(models)) < 2:
        return pd.DataFrame(), pd.Series(dtype=float)
    logs = np.empty((len(people), len(models)))
    logs[person, model] = common["log_evidence"]
    logs -= logs.max(1, keepdims=True)
    (found, draws), usual = sampled(logs, rng), variational(logs)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    frequencies = pd.DataFrame(
        {
            "model": models,
            "frequency": found.frequency,
            "low": low,
            "high": high,
            "exceedance": found.exceedance,
            "protected_exceedance": found.protected_exceedance(logs),
            "omnibus_risk": found.omnibus_risk(logs),
            "variational_frequency": usual.frequency,
            "variational_protected_exceedance": usual.protected_exceedance(logs),
        }
    )
    some = draws[:DRAWS_FOR_PEOPLE]
    chances = np.exp(logs) * ((1 / (np.exp(logs) @ some.T)) @ some) / len(some)
    ordered = frequencies.sort_values("frequency", ascending=False, kind="stable")
    return ordered, pd.Series(chances[person, model], common.index)
