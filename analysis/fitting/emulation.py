"""A model whose settings are too dear to run one by one: its emulator, built from stored simulations."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.maximum import climb
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EMULATED, SEARCHED, Candidate, Point
from thali.analysis.fitting.signals import signals_of, smooth_signals
from thali.analysis.fitting.surface import Surface, emulated
from thali.analysis.stats.montecarlo import standard_error

Outputs = Mapping[int, np.ndarray]  # by cell


def emulations_of(candidates: Iterable[Candidate], outputs: Outputs, responses: Responses) -> dict[str, "Emulation"]:
    """By name, for the emulated models that have enough finished points."""
    found = {}
    for candidate in (own for own in candidates if own.method == EMULATED):
        planned = candidate.with_role(*SEARCHED)
        if sum(point.cell in outputs for point in planned) >= min(len(planned), candidate.space.model_dimensions + 2):
            found[candidate.name] = Emulation(candidate, outputs, responses)
    return found


class Emulation:
    """It uses the finished points of the design and the refinement. Others are *fresh*, and can test it."""

    def __init__(self, candidate: Candidate, outputs: Outputs, responses: Responses) -> None:
        self.candidate, self._outputs, self._scale = candidate, outputs, responses.scale
        self._reading = (responses.questions, responses.scale, candidate.background)
        self.points = self.finished(*SEARCHED)
        signals = smooth_signals(np.column_stack([outputs[point.cell] for point in self.points]), *self._reading)
        emulator = Emulator.fit(self.places(self.points), signals, candidate.exact)
        self.emulator = replace(emulator, complete=candidate.exact and len(self.points) == candidate.distinct_points)

    def finished(self, *roles: str) -> list[Point]:
        return [point for point in self.candidate.with_role(*roles) if point.cell in self._outputs]

    def places(self, points: list[Point]) -> np.ndarray:
        """(points, the model's own dimensions), in the unit cube."""
        space = self.candidate.space
        return np.array([space.unit_of(point.values)[: space.model_dimensions] for point in points])

    def surface(self, person: Person) -> Surface:
        return Surface(self.candidate, self._scale, person, emulated(self.emulator))

    def simulated_at(self, point: Point) -> Emulator:
        return Emulator.at_one_point(signals_of(self._outputs[point.cell][:, None], *self._reading)[..., 0])

    def optimum(self, group: Person) -> dict[str, float]:
        """The group's best setting, scored on simulations that played no part in choosing it."""
        if not (repeats := self.finished("repeat")):
            return {}
        unit = self.candidate.space.unit_of(repeats[0].values)[None]
        logs = np.array([self._fresh(point, group).log_likelihood(unit)[0] for point in repeats])
        return {
            "n_seeds": len(logs),
            "log_likelihood": logs.mean(),
            "mcse": float(standard_error(logs)),
            "emulated_log_likelihood": self.surface(group).log_likelihood(unit)[0],
        }

    def points_table(self, group: Person, best: np.ndarray) -> pd.DataFrame:
        """Each point is scored for the whole group at its own best response parameters, sought from those of `best`."""
        rows, response = [], best[self.candidate.space.model_dimensions :]
        for point, place in zip(self.points, self.places(self.points), strict=True):
            surface = self._fresh(point, group)

            def heights(unit: np.ndarray, surface: Surface = surface, place: np.ndarray = place) -> np.ndarray:
                return surface.log_likelihood(np.hstack([np.tile(place, (len(unit), 1)), unit]))

            height = climb(heights, response).height
            rows += [(point.role, point.cell, name, point.values[name], height) for name in self.candidate.simulated]
        return pd.DataFrame(rows, columns=["role", "cell", "parameter", "value", "log_likelihood"])

    def _fresh(self, point: Point, person: Person) -> Surface:
        return Surface(self.candidate, self._scale, person, emulated(self.simulated_at(point)))
