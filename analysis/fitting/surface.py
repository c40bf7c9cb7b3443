"""The likelihood of some responses, as a function of a model's parameters scaled to the unit cube."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.stats import qmc

from thali.analysis.fitting import likelihoods
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.search import Candidate, Point, Scale, Unfittable
from thali.analysis.fitting.signals import signals_of

CHUNK = 2**18  # responses × settings at a time
STEP = 1e-5

Outputs = Mapping[int, np.ndarray]  # by cell


def _signals(candidate: Candidate, outputs: np.ndarray, responses: Responses) -> np.ndarray:
    questions = responses.questions
    return signals_of(outputs - candidate.background * questions.background, questions, responses.scale.likelihood)


@dataclass(frozen=True, eq=False)
class Responder:
    """A model with its response rule."""

    candidate: Candidate
    emulator: Emulator
    questions: Questions
    scale: Scale

    @classmethod
    def across(
        cls, candidate: Candidate, roles: tuple[str, ...], outputs: Outputs, responses: Responses
    ) -> "Responder":
        """Emulated from the finished points that have these roles."""
        planned = candidate.with_role(*roles)
        points = [point for point in planned if point.cell in outputs]
        if len(points) < min(len(planned), len(candidate.simulated) + 2):
            raise Unfittable(
                f"only {len(points)} of the {len(planned)} points of {candidate.name} are finished, too few to fit. "
                "Repeat the fit's command: it runs what is missing or has failed."
            )
        unit = np.array([[bounds.unit(at.values[key]) for key, bounds in candidate.simulated.items()] for at in points])
        signals = [_signals(candidate, outputs[at.cell], responses) for at in points]
        return cls(candidate, Emulator.fit(unit, np.stack(signals, -1)), responses.questions, responses.scale)

    @classmethod
    def at(cls, candidate: Candidate, point: Point, outputs: Outputs, responses: Responses) -> "Responder":
        """As simulated at one point, with only the response parameters left free."""
        signals = _signals(candidate, outputs[point.cell], responses)
        alone = replace(candidate, simulated={})
        return cls(alone, Emulator.at_one_point(signals), responses.questions, responses.scale)

    @property
    def dimensions(self) -> int:
        return len(self.candidate.simulated) + len(self.candidate.response)

    def weights(self, unit: np.ndarray, emulator: Emulator | None = None) -> np.ndarray:
        simulated = unit[:, : len(self.candidate.simulated)].copy()
        for place, bounds in enumerate(self.candidate.simulated.values()):
            if bounds.whole:
                simulated[:, place] = bounds.unit(bounds.values(simulated[:, place]))
        return (emulator or self.emulator).weights(simulated)

    def values(self, unit: np.ndarray) -> likelihoods.Values:
        free = zip(self.candidate.response.items(), unit.T[len(self.candidate.simulated) :], strict=True)
        values = {key: np.array(value, float) for key, value in self.candidate.fixed.items()}
        values |= {key: bounds.values(column) for (key, bounds), column in free}
        return {key.removeprefix("response."): value for key, value in values.items()}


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
        self._for_given = None
        if scale.categorical and self._signals.shape[1] <= 2 and (self._offered is None or self._offered.all()):
            self._signs = 2 * rows.response[self._distinct, None] - 1
            self._for_given = (
                self._signs * likelihoods.evidence_for_second(self._signals)[self._stimulus[self._distinct]]
            )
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
        dimensions = starts.shape[1]
        if not dimensions:
            return starts[0], float(self.log_likelihood(starts[:1])[0])

        def downhill(unit: np.ndarray) -> tuple[float, np.ndarray]:
            steps = np.where(unit > 0.5, -STEP, STEP)
            logs = self.log_likelihood(np.vstack([unit, unit + np.diag(steps)]))
            return -logs[0], (logs[0] - logs[1:]) / steps

        limits, options = [(0, 1)] * dimensions, {"ftol": 1e-7, "maxfun": 150}
        found = (minimize(downhill, at, jac=True, method="L-BFGS-B", bounds=limits, options=options) for at in starts)
        best = min(found, key=lambda result: result.fun)
        return best.x, -float(best.fun)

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
        if self._for_given is not None:
            evidence = self._for_given @ self.responder.weights(unit, emulator)
            return likelihoods.log_chance_of_two(scale, evidence, self._signs, values)
        predicted = self._predict(unit, values, emulator)
        stimulus, response = self._stimulus[self._distinct], self.rows.response[self._distinct]
        if scale.categorical:
            return np.log(predicted[stimulus, response.astype(int)] + likelihoods.TINY)
        return likelihoods.log_probability(scale, predicted[stimulus], response, self.rows.se[self._distinct], values)


def spread_points(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The first points of a scrambled Sobol sequence."""
    if not dimensions:
        return np.empty((count, 0))
    return qmc.Sobol(dimensions, seed=rng).random_base2((count - 1).bit_length())[:count]
