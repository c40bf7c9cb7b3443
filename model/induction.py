"""The strength of an argument about a new property: P(conclusion | premises, training data).

A model need only give the probability of events under each draw. An event says that some entities have the property
and that some lack it. The premises are evidence about the draws too, so

    strength = Σ_d P(conclusion and premises | d) / Σ_d P(premises | d)

Each draw's value carries its weight, so that their plain mean is the answer.
"""

from collections.abc import Callable

import numpy as np

from thali.core.objects import Arguments, Objects
from thali.core.validate import SettingError
from thali.model.protocol import Prediction

HAS, LACKS = 1, -1  # in an event, where an entity of which nothing is said has 0

# From events (events, entities) to their log probabilities (draws, events). Where those are estimated, there is a third
# axis of independent replicates, each unbiased as a probability.
LogChances = Callable[[np.ndarray], np.ndarray]


def strengths(test: Objects, log_chances: LogChances, own_learners: bool = False) -> Prediction:
    """Each distinct event is scored once. Draws that are `own_learners` keep equal weights."""
    arguments = Arguments.of(test)
    given = HAS * arguments.having + LACKS * arguments.lacking
    both = np.vstack([given, np.where(arguments.conclusion, HAS, given)]).astype(np.int8)
    events, places = np.unique(both, axis=0, return_inverse=True)
    log_given, log_joint = np.split(np.atleast_3d(log_chances(events))[:, places.ravel()], 2, axis=1)
    log_joint[:, (arguments.conclusion & arguments.lacking).any(1)] = -np.inf
    log_premises = _log_mean(log_given if own_learners else _log_mean(log_given, 0), 2)
    if (impossible := np.isneginf(log_premises).any(axis=(0, 2))).any():
        name = test.names[impossible.argmax()]
        raise SettingError(f"model: the premises of the argument {name!r} are impossible, so it has no strength")
    shares, given_shares = np.exp(log_joint - log_premises), np.exp(log_given - log_premises)
    log_strength = (_log_mean(log_joint, 2) - log_premises)[..., 0]
    # Two estimates of nearly the same probability can have a ratio above 1.
    log_strength -= _log_mean(log_strength, 0).clip(0)
    error = _relative_error(shares.mean(0), given_shares.mean(0))
    return Prediction(log_strength, np.tile(error, (len(log_strength), 1)))


def gaussian_strengths(covariances: np.ndarray, test: Objects, rng: np.random.Generator) -> Prediction:
    """Where an entity has the property if its value in a zero-mean Gaussian draw is above 0.

    `covariances` is (draws, entities, entities), and may be singular. The error is the standard error of the log of
    the strength that all the draws give together. It is 0 for an argument about three entities or fewer.
    """
    from thali.model.orthants import log_orthants

    return strengths(test, lambda events: log_orthants(np.asarray(covariances, float), events, rng))


def _log_mean(logs: np.ndarray, axis: int) -> np.ndarray:
    return np.logaddexp.reduce(logs, axis=axis, keepdims=True) - np.log(logs.shape[axis])


def _relative_error(joint: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Of the ratio of two means over replicates, by the delta method. Both are (arguments, replicates)."""
    replicates, mean = joint.shape[1], joint.mean(1, keepdims=True)
    influence = np.divide(joint, mean, out=given.copy(), where=mean > 0) - given
    deviations = influence - influence[:, :1]  # so that equal replicates give exactly 0
    return deviations.std(1) / np.sqrt(max(replicates - 1, 1))
