"""The response rule where a test item asks for an answer: its label, its target's level, a link or a conclusion.

Such an item competes with the other answers that it could have, and not with the other items.
"""

from typing import NamedTuple

import numpy as np

from thali.analysis.inputs import FALLING, SURPRISAL
from thali.analysis.response import Luce
from thali.core.study import Condition

LEAST_LOG = -600.0  # of a share by which an error is divided


def asks_for_answer(stimuli: Condition) -> np.ndarray:
    """For each test item, whether its probability is of something discrete, given the rest of it."""
    train, test = stimuli.train, stimuli.test
    if test is None:
        return np.zeros(0, bool)
    if stimuli.has_arguments:
        return np.ones(len(test), bool)
    if test.labels is not None:
        return test.labels >= 0
    if not train.columns:
        return np.full(len(test), bool(train.relations))
    asked = np.isin(np.arange(len(train.columns)), train.targets)
    if test.extends is not None:
        asked = asked | (test.extends >= 0)[:, None]
    asked = asked & ~np.isnan(test.values)
    continuous = np.array([column.type == "continuous" for column in train.columns])
    return asked.any(1) & ~(asked & continuous).any(1)


class ItemRule(NamedTuple):
    """For arrays of shape (series, items, ...). An answer gets P^γ / (P^γ + (1 − P)^γ)."""

    luce: Luce
    answers: np.ndarray  # (series, items)
    background: np.ndarray  # (series, items): the log probability that a whole item's is measured against
    link: np.ndarray  # (series,)

    def respond(self, logs: np.ndarray) -> np.ndarray:
        link, found = self.link.reshape((-1,) + (1,) * (logs.ndim - 1)), self._in_logs(logs)
        with np.errstate(over="ignore"):
            return np.select([link == FALLING, link == SURPRISAL], [-np.expm1(found), -found], np.exp(found))

    def propagate(self, logs: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The error of the responses to these log probabilities, from independent errors in them."""
        surprisal = (self.link == SURPRISAL)[:, None]
        with np.errstate(over="ignore"):
            shares = np.exp(np.maximum(self._in_logs(logs), np.where(surprisal, LEAST_LOG, -np.inf)))
        others = self.luce.propagate(np.where(self.answers, 0, shares), errors) / np.where(surprisal, shares, 1)
        if not self.answers.any():
            return others
        return np.where(self.answers, np.abs(self.respond(logs + errors) - self.respond(logs - errors)) / 2, others)

    def _in_logs(self, logs: np.ndarray) -> np.ndarray:
        shape = self.answers.shape + (1,) * (logs.ndim - 2)
        answers, ratios = self.answers.reshape(shape), logs - self.background.reshape(shape)
        if not answers.any():
            return self.luce.log_respond(ratios)
        return np.where(answers, self._log_answer(logs), self.luce.log_respond(np.where(answers, -np.inf, ratios)))

    def _log_answer(self, logs: np.ndarray) -> np.ndarray:
        logs = np.minimum(logs, 0)
        luce = self.luce._replace(best=np.zeros_like(self.luce.best))
        with np.errstate(divide="ignore"):
            return luce.log_respond(np.stack([logs, np.log(-np.expm1(logs))], 1))[:, 0]
