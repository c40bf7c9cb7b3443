"""The points at which a model is run, and the seeds that let sampling noise be told from the parameters' work.

Points come in groups, which are independent of each other. Sobol's is A, each A with one coordinate from B, B, and A
again. Morris's is a trajectory, and its first point again. Each group has two seeds of its own: B and the repeated
point take the second, so they share no chain with the rest even where a parameter changes no task.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thali.analysis.fitting.bounds import Bounds

METHODS = ("sobol", "morris")
LEVELS = 4  # of Morris's lattice, on which a step is two thirds of a range


@dataclass(frozen=True)
class Design:
    parameters: Mapping[str, Bounds]
    methods: Sequence[str]
    samples: int
    trajectories: int

    @property
    def problem(self) -> dict[str, Any]:
        """As SALib wants it. Every range is the unit interval, which `Bounds` maps to settings."""
        count = len(self.parameters)
        return {"num_vars": count, "names": list(self.parameters), "bounds": [[0.0, 1.0]] * count}

    @property
    def size(self) -> int:
        return sum(groups * points for groups, points in self._shapes().values())

    def places(self) -> dict[str, np.ndarray]:
        """For each method, the position in `cells` of each point of each group."""
        places, start = {}, 0
        for method, (groups, points) in self._shapes().items():
            places[method] = start + np.arange(groups * points).reshape(groups, points)
            start += groups * points
        return places

    def independent(self) -> np.ndarray:
        """The positions of points that are a sample of the whole space, no two with a coordinate's draw in common."""
        places = self.places()
        return places["sobol"][:, [0, -2]].ravel() if "sobol" in places else places["morris"][:, 0]

    def cells(self, seed: int) -> list[dict[str, float]]:
        """A larger design keeps the points and seeds of a smaller one, and so its finished tasks."""
        cells = []
        for method, (groups, points) in self._shapes().items():
            drawn = self._draw(method, groups, seed).reshape(groups, points - 1, -1)
            first_repeat = points - (2 if method == "sobol" else 1)
            for group, units in enumerate(drawn):
                for place, unit in enumerate([*units, units[0]]):
                    values = {key: b.setting(u) for (key, b), u in zip(self.parameters.items(), unit, strict=True)}
                    cells.append(values | {"seed": seed + 2 * group + (place >= first_repeat)})
        return cells

    def _shapes(self) -> dict[str, tuple[int, int]]:
        count = len(self.parameters)
        shapes = {"sobol": (self.samples, count + 3), "morris": (self.trajectories, count + 2)}
        return {method: shapes[method] for method in METHODS if method in self.methods}

    def _draw(self, method: str, groups: int, seed: int) -> np.ndarray:
        from SALib.sample import morris, sobol

        rng = np.random.default_rng([seed, METHODS.index(method)])
        if method == "sobol":
            return sobol.sample(self.problem, groups, calc_second_order=False, seed=rng)
        return morris.sample(self.problem, groups, LEVELS, seed=rng)
