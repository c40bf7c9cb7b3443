"""The response rule where a test item asks for an answer: its label, its target's level, or a link.

Such an item competes with the other answers that it could have, and not with the other items.
"""

from typing import NamedTuple

import numpy as np

from thali.analysis.response import Luce
from thali.core.study import Condition


def asks_for_answer(stimuli: Condition) -> np.ndarray:
    """For each test item, whether its probability is of something discrete, given the rest of it."""
    train, test = stimuli.train, stimuli.test
    if test is None:
        return np.zeros(0, bool)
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

    def respond(self, logs: np.ndarray) -> np.ndarray:
        shape = self.answers.shape + (1,) * (logs.ndim - 2)
        answers, ratios = self.answers.reshape(shape), logs - self.background.reshape(shape)
        if not answers.any():
            return self.luce.respond(ratios)
        return np.where(answers, self._answer(logs), self.luce.respond(np.where(answers, -np.inf, ratios)))

    def propagate(self, logs: np.ndarray, responses: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The error of the responses to these log probabilities, from independent errors in them."""
        others = self.luce.propagate(np.where(self.answers, 0, responses), errors)
        if not self.answers.any():
            return others
        return np.where(self.answers, (self._answer(logs + errors) - self._answer(logs - errors)) / 2, others)

    def _answer(self, logs: np.ndarray) -> np.ndarray:
        logs = np.minimum(logs, 0)
        luce = self.luce._replace(best=np.zeros_like(self.luce.best))
        with np.errstate(divide="ignore"):
            return luce.respond(np.stack([logs, np.log(-np.expm1(logs))], 1))[:, 0]
