"""A model's fitted parameters, in the three forms that fitting needs. Arrays are (settings, dimensions).

- *values* are what the model takes, by name. An element of a vector is named as `model.attention[0]`.
- *unit* is each dimension's place within its bounds. Maxima are sought there, and emulators are built there.
- *z* is standard normal under the prior. Posteriors are sampled there, and people are pooled there.

A simplex of K shares has K − 1 dimensions, by stick-breaking: each is the fraction that a share takes of what the
earlier ones left. Under a Dirichlet prior those fractions are independent, and each has a beta distribution.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.priors import Prior

Values = Mapping[str, np.ndarray]
LEAST_SHARE = 1e-9  # models that take a simplex seldom allow a share of exactly 0
FARTHEST_Z = 8.0


def key_of(name: str) -> str:
    """The config key to which a parameter belongs."""
    return name.partition("[")[0]


class Space:
    """The model's own parameters come first, and then those of its response rule."""

    def __init__(self, simulated: Mapping[str, Bounds], response: Mapping[str, Bounds]) -> None:
        self.parameters = {**simulated, **response}
        self.axes: list[Bounds] = []
        self.axis_of: dict[str, int] = {}  # a simplex's last share goes with the one before it
        self._simplexes: dict[str, list[str]] = {}
        for name in (name for name, bounds in simulated.items() if bounds.share):
            self._simplexes.setdefault(key_of(name), []).append(name)
        for name, bounds in self.parameters.items():
            if axis := self._stick(name) if bounds.share else bounds:
                self.axes.append(axis)
            self.axis_of[name] = len(self.axes) - 1
        self.dimensions, self.model_dimensions = len(self.axes), len(self.axes) - len(response)

    def _stick(self, name: str) -> Bounds | None:
        names = self._simplexes[key_of(name)]
        priors = (self.parameters[other].prior for other in names[names.index(name) :])
        own, *later = (prior.arguments[0] for prior in priors if prior)
        return Bounds(0, 1, prior=Prior("beta", (own, sum(later)))) if later else None

    def unit(self, z: np.ndarray) -> np.ndarray:
        return self.unit_at(ndtr(z))

    def unit_at(self, ranks: np.ndarray) -> np.ndarray:
        """From the share of each dimension's prior that lies below."""
        unit = ranks.copy()
        for column, axis in zip(unit.T, self.axes, strict=False):
            column[:] = axis.unit_at_rank(column)
        return unit

    def z(self, unit: np.ndarray) -> np.ndarray:
        ranks = [axis.rank_of_unit(column) for column, axis in zip(unit.T, self.axes, strict=False)]
        return ndtri(np.reshape(ranks, unit.T.shape).T).clip(-FARTHEST_Z, FARTHEST_Z)

    def values(self, unit: np.ndarray) -> dict[str, np.ndarray]:
        """Of the parameters whose dimensions are given: all of them, or just the model's own."""
        given = (item for item in self.axis_of.items() if item[1] < unit.shape[1])
        values = {name: self.axes[axis].values(unit[:, axis]) for name, axis in given}
        for *first, last in (names for names in self._simplexes.values() if names[0] in values):
            left = np.ones(len(unit))
            for name in first:
                values[name] = left * values[name].clip(LEAST_SHARE, 1 - LEAST_SHARE)
                left = left - values[name]
            values[last] = left
        return values

    def unit_of(self, values: Mapping[str, float]) -> np.ndarray:
        """One setting's, for as many dimensions as it has."""
        unit = {
            axis: float(self.axes[axis].unit(values[name])) for name, axis in self.axis_of.items() if name in values
        }
        for names in self._simplexes.values():
            for place, name in enumerate(names[:-1]):
                unit[self.axis_of[name]] = values[name] / sum(values[other] for other in names[place:])
        return np.array(list(unit.values()))

    def setting(self, unit: np.ndarray) -> dict[str, float]:
        """One point's values, rounded so that its tasks have the same keys on any machine."""
        values = self.values(unit[None])
        return {name: self.parameters[name].rounded(float(value[0])) for name, value in values.items()}

    def snapped(self, unit: np.ndarray) -> np.ndarray:
        """With each whole number at the middle of its stretch."""
        unit = unit.copy()
        for column, axis in zip(unit.T, self.axes, strict=False):
            column[:] = axis.unit(axis.values(column)) if axis.whole else column
        return unit

    def ranks(self, z: np.ndarray) -> dict[str, np.ndarray]:
        """For each parameter, the share of its prior that lies below it."""
        values = self.values(self.unit(z))
        return {
            name: bounds.rank_of_unit(values[name]) if bounds.share else ndtr(z[:, self.axis_of[name]])
            for name, bounds in self.parameters.items()
        }
