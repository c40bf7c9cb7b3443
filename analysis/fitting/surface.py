"""The likelihood of one person's responses, where a setting of the model decides its signals."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.evaluator import Evaluator
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.space import Values

CHUNK, FEWEST_AT_ONCE = 2**17, 64  # responses × settings, and settings
IMPOSSIBLE = -1e12  # stands for −∞ where it must survive a subtraction
Signals = Callable[[Responder, Person, np.ndarray], np.ndarray]  # from the model's own dimensions, in the unit cube


def evaluated(evaluator: Evaluator) -> Signals:
    def signals(responder: Responder, person: Person, unit: np.ndarray) -> np.ndarray:
        values = responder.candidate.space.values(unit)
        questions = person.questions
        found = responder.signals(evaluator.outputs(list(questions.starts), values, questions.trials_needed))
        return np.broadcast_to(found, (*found.shape[:2], len(unit)))

    return signals


def emulated(emulator: Emulator) -> Signals:
    def signals(responder: Responder, person: Person, unit: np.ndarray) -> np.ndarray:
        own = emulator.signals[person.stimuli, : max(2, person.questions.places.shape[1])]
        flat = own.reshape(-1, own.shape[-1]) @ emulator.weights(responder.candidate.space.snapped(unit))
        return flat.reshape(*own.shape[:2], len(unit))

    return signals


def with_and_without(parts: np.ndarray, folds: int) -> np.ndarray:
    """From each fold's log likelihood (folds, settings): that of all, and then of all but each (settings, targets)."""
    parts = np.maximum(np.nan_to_num(parts, nan=IMPOSSIBLE, posinf=IMPOSSIBLE), IMPOSSIBLE)
    total = parts.sum(0)
    targets = np.vstack([total, total - parts[:folds]]).T
    return np.where(targets < IMPOSSIBLE / 2, -np.inf, targets)


class Surface:
    """Takes settings of shape (settings, dimensions), in the unit cube."""

    def __init__(self, candidate: Candidate, scale: Scale, person: Person, signals: Signals) -> None:
        self.candidate, self.scale, self.whole, self._signals = candidate, scale, person, signals
        self.space, self.person = candidate.space, person.counted
        self._responder, rows = Responder(candidate, scale, self.person), self.person.rows
        self._sums = csr_array((rows.weight, (rows.fold.clip(0), np.arange(len(rows.fold)))))

    def of(self, person: Person) -> "Surface":
        return Surface(self.candidate, self.scale, person, self._signals)

    def by_fold(self, unit: np.ndarray) -> np.ndarray:
        """(folds, settings), with one row where there are no folds."""
        size = max(FEWEST_AT_ONCE, CHUNK // max(self._sums.shape[1], self.person.questions.size))
        return np.hstack([self._sums @ self._logs(unit[at : at + size]) for at in range(0, len(unit), size)])

    def log_likelihoods(self, unit: np.ndarray) -> np.ndarray:
        """(settings, targets)"""
        return with_and_without(self.by_fold(unit), self.person.folds)

    def log_likelihood(self, unit: np.ndarray) -> np.ndarray:
        return with_and_without(self.by_fold(unit), 0)[:, 0]

    def signals_at(self, unit: np.ndarray) -> tuple[Responder, np.ndarray, Values]:
        """For all the person's responses, counted or not."""
        responder = Responder(self.candidate, self.scale, self.whole)
        with np.errstate(all="ignore"):
            signals = self._signals(responder, self.whole, unit[:, : self.space.model_dimensions])
        return responder, signals, responder.rule(self.space.values(unit))

    def predictions(self, unit: np.ndarray) -> tuple[Responder, np.ndarray, Values]:
        responder, signals, rule = self.signals_at(unit)
        with np.errstate(all="ignore"):
            return responder, responder.predict(signals, rule), rule

    def _logs(self, unit: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            signals = self._signals(self._responder, self.person, unit[:, : self.space.model_dimensions])
        return self._responder.log_probabilities(signals, self._responder.rule(self.space.values(unit)))
