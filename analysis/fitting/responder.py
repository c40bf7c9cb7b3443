"""A model with its response rule, as a function of parameters that are scaled to the unit cube."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from thali.analysis.fitting import likelihoods
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate, Point, Scale, Unfittable
from thali.analysis.fitting.signals import signals_of

Outputs = Mapping[int, np.ndarray]  # by cell


def _signals(candidate: Candidate, outputs: np.ndarray, responses: Responses) -> np.ndarray:
    questions = responses.questions
    return signals_of(outputs - candidate.background * questions.background, questions, responses.scale.likelihood)


@dataclass(frozen=True, eq=False)
class Responder:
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
        emulator = Emulator.fit(unit, np.stack(signals, -1), candidate.exact)
        complete = candidate.exact and len(points) == candidate.distinct_points
        return cls(candidate, replace(emulator, complete=complete), responses.questions, responses.scale)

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
