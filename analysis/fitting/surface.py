"""The likelihood of some responses, as a function of a model's parameters."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import ndtr
from scipy.stats import qmc

from thali.analysis.fitting import likelihoods
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Rows

CHUNK = 2**18  # responses × settings at a time
STEP = 1e-5
FARTHEST_Z = 5.0


class Surface:
    """Takes settings of shape (settings, parameters). Equal responses to one stimulus are scored once."""

    def __init__(self, responder: Responder, rows: Rows) -> None:
        self.responder, self.rows = responder, rows
        questions, scale = responder.questions, responder.scale
        self._shares = questions.form == "item" and not scale.categorical and responder.candidate.denominator != "none"
        stimuli = np.unique(rows.stimulus)
        if self._shares:
            stimuli = np.flatnonzero(np.isin(questions.conditions, questions.conditions[stimuli]))
        self._signals = responder.emulator.signals[stimuli]
        self._offered = (
            np.broadcast_to(questions.offered[stimuli], self._signals.shape[:2]) if questions.has_levels else None
        )
        self._conditions = questions.conditions[stimuli]
        self._stimulus = np.searchsorted(stimuli, rows.stimulus)
        pairs = self._stimulus + 1j * np.nan_to_num(rows.response)
        _, self._distinct, self._pair = np.unique(pairs, return_index=True, return_inverse=True)
        self._given = rows.response[self._distinct]
        full = self._offered is None or self._offered.all()
        self._two_options = scale.categorical and self._signals.shape[1] <= 2 and full
        self._whole = self.sums(np.zeros(len(pairs), int), 1)

    def sums(self, part: np.ndarray, parts: int) -> csr_array:
        """What adds up the weighted responses of each part, such as a fold or a person."""
        return csr_array((self.rows.weight, (part, self._pair)), shape=(parts, len(self._distinct)))

    def log_likelihoods(self, unit: np.ndarray, sums: csr_array, emulator: Emulator | None = None) -> np.ndarray:
        """(parts, settings)"""
        if not len(self._distinct):
            return np.zeros((sums.shape[0], len(unit)))
        size = max(16, CHUNK // max(len(self._distinct), len(self._signals)))
        return np.hstack([sums @ self._logs(unit[at : at + size], emulator) for at in range(0, len(unit), size)])

    def log_likelihood(self, unit: np.ndarray, emulator: Emulator | None = None) -> np.ndarray:
        return self.log_likelihoods(unit, self._whole, emulator)[0]

    def rough_log_likelihood(self, unit: np.ndarray) -> np.ndarray:
        """In single precision where that is faster and lapses keep it from underflow: for weights, not for slopes."""
        responder, scale = self.responder, self.responder.scale
        values = {name: value.astype(np.float32) for name, value in responder.values(unit).items()}
        near_zero = abs(scale.low) < 100 * scale.span
        drawn = scale.likelihood == "continuous" and responder.questions.form == "value" and near_zero
        if not ((self._two_options or drawn) and len(self._given) and values["lapse"].all()):
            return self.log_likelihood(unit)
        linear, given, counts = self._single_precision
        weights, total = responder.weights(unit).astype(np.float32), np.zeros(len(unit))
        size = max(1, CHUNK // 4 // len(unit))
        for part in (slice(at, at + size) for at in range(0, len(given), size)):
            signals = linear[part] @ weights
            if drawn:
                centre = values["intercept"] + values["slope"] * signals
                total += counts[part] @ likelihoods.log_density(scale, centre, given[part], values)
            else:
                total += counts[part] @ likelihoods.log_chance_of_two(scale, signals, given[part], values)
        return total

    @cached_property
    def _linear(self) -> np.ndarray:
        """(responses, points): the one signal that a response depends on, where there is only one."""
        return likelihoods.evidence_for_second(self._signals)[self._stimulus[self._distinct]]

    @cached_property
    def _single_precision(self) -> list[np.ndarray]:
        return [array.astype(np.float32) for array in (self._linear, self._given, self._whole.toarray()[0])]

    def log_probabilities(self, unit: np.ndarray) -> np.ndarray:
        """(responses, settings)"""
        return self._logs(unit, None)[self._pair]

    def predict(self, unit: np.ndarray) -> np.ndarray:
        """For each response, as `likelihoods` describes."""
        return self._predict(unit, self.responder.values(unit), None)[self._stimulus]

    def simulate(self, unit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(responses, settings). The points of a curve share their luck, as they share their weight."""
        curves, curve = np.unique(self.rows.curve, return_inverse=True)
        luck = rng.random((2, len(curves), len(unit)))[:, curve]
        values = self.responder.values(unit)
        return likelihoods.simulate(self.responder.scale, self.predict(unit), self.rows.se, values, luck)

    def maximise(self, starts: np.ndarray) -> tuple[np.ndarray, float]:
        """The best setting that a climb from any of these reaches, and its log likelihood."""
        if not starts.shape[1]:
            return starts[0], float(self.log_likelihood(starts[:1])[0])

        return max((_climb(self.log_likelihood, start, 0, 1) for start in starts), key=lambda found: found[1])

    def mode(self, start: np.ndarray, emulator: Emulator) -> np.ndarray:
        """Of the posterior of z = Φ⁻¹(unit)."""
        return _climb(
            lambda z: self.log_likelihood(ndtr(z), emulator) - (z**2).sum(1) / 2, start, -FARTHEST_Z, FARTHEST_Z
        )[0]

    def search(self, tries: int, climbs: int) -> tuple[np.ndarray, float]:
        """`maximise`, from the best few of some points spread over the whole cube."""
        unit = spread_points(tries, self.responder.dimensions, np.random.default_rng(0))
        return self.maximise(unit[np.argsort(-self.log_likelihood(unit), kind="stable")[:climbs]])

    def _predict(self, unit: np.ndarray, values: likelihoods.Values, emulator: Emulator | None) -> np.ndarray:
        scale, (stimuli, options, points) = self.responder.scale, self._signals.shape
        flat = self._signals.reshape(-1, points) @ self.responder.weights(unit, emulator)
        signals = flat.reshape(stimuli, options, len(unit))
        if scale.categorical:
            return likelihoods.option_chances(scale, signals, self._offered, values)
        if self._offered is not None:
            strength = likelihoods.luce(signals, self._offered, values["gamma"])[:, 1]
        elif self._shares:
            strength = likelihoods.item_shares(
                signals[:, 0], self._conditions, values["gamma"], self.responder.candidate.denominator
            )
        elif self.responder.questions.form == "item":
            strength = np.exp(np.minimum(values["gamma"] * signals[:, 0], 100))
        else:
            strength = signals[:, 0]
        return values["intercept"] + values["slope"] * strength

    def _logs(self, unit: np.ndarray, emulator: Emulator | None) -> np.ndarray:
        scale, values = self.responder.scale, self.responder.values(unit)
        if self._two_options:
            evidence = self._linear @ self.responder.weights(unit, emulator)
            return likelihoods.log_chance_of_two(scale, evidence, self._given, values)
        predicted = self._predict(unit, values, emulator)
        stimulus, response = self._stimulus[self._distinct], self._given
        if scale.categorical:
            return np.log(predicted[stimulus, response.astype(int)] + likelihoods.TINY)
        return likelihoods.log_probability(scale, predicted[stimulus], response, self.rows.se[self._distinct], values)


def _climb(
    heights: Callable[[np.ndarray], np.ndarray], start: np.ndarray, low: float, high: float
) -> tuple[np.ndarray, float]:
    """A point and its neighbours are evaluated in one call, which is what costs."""

    def downhill(point: np.ndarray) -> tuple[float, np.ndarray]:
        steps = np.where(point > (low + high) / 2, -STEP, STEP)
        found = heights(np.vstack([point, point + np.diag(steps)]))
        return -found[0], (found[0] - found[1:]) / steps

    limits, options = [(low, high)] * len(start), {"ftol": 1e-7, "maxfun": 150}
    result = minimize(downhill, np.clip(start, low, high), jac=True, method="L-BFGS-B", bounds=limits, options=options)
    return result.x, -float(result.fun)


def spread_points(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The first points of a scrambled Sobol sequence."""
    if not dimensions:
        return np.empty((count, 0))
    return qmc.Sobol(dimensions, seed=rng).random_base2((count - 1).bit_length())[:count]
