"""A study's rows as the points of a function, in the units that the models work in."""

from typing import NamedTuple

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.validate import SettingError
from thali.model.data_table import require_known_type
from thali.model.protocol import Prediction


class Points(NamedTuple):
    x: np.ndarray  # (points, inputs)
    y: np.ndarray  # (points,), NaN where it is missing

    def observed(self) -> "Points":
        seen = ~np.isnan(self.y)
        return Points(self.x[seen], self.y[seen])


def points_of(objects: Objects) -> Points:
    """Refuses, by its name, any column that a regression cannot take."""
    values = np.asarray(objects.values, float)
    names = [column.name for column in objects.columns] or [str(n + 1) for n in range(values.shape[1])]
    targets = objects.targets or ((len(names) - 1,) if objects.kind == "function" else ())
    if len(targets) != 1 or len(names) < 2:
        found = ", ".join(names[n] for n in targets) or "none"
        raise SettingError(f"model: a function needs an input column and one target column; the targets are: {found}")
    output = targets[0]
    for n, column in enumerate(objects.columns):
        require_known_type(column)
        if column.type == "categorical" or (n == output and column.type != "continuous"):
            role = "output must be continuous" if n == output else "inputs must be numbers"
            raise SettingError(f"model: column {column.name} is {column.type}, and a function's {role}")
    unusable = ~np.isfinite(values)
    unusable[:, output] = np.isinf(values[:, output])
    if unusable.any():
        row, n = np.argwhere(unusable)[0]
        raise SettingError(
            f"model: column {names[n]} is missing or infinite for object {objects.names[row] if objects.names else row}"
            "; only a function's output may be missing"
        )
    return Points(np.delete(values, output, axis=1), values[:, output])


def as_objects(points: Points) -> Objects:
    inputs = points.x.shape[1]
    names = ["x"] if inputs == 1 else [f"x{n + 1}" for n in range(inputs)]
    columns = tuple(Column(name, "continuous") for name in (*names, "y"))
    rows = tuple(map(str, range(len(points.y))))
    return Objects(np.column_stack(points), rows, "function", columns, targets=(inputs,))


def _centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """A column that does not vary keeps its unit."""
    if not len(values):
        return 0.0, 1.0
    varies = np.ptp(values) > 1e-12 * np.abs(values).max()
    return float(values.mean()), float(values.std()) if varies else 1.0


class Units:
    """Standard deviations of the training points from their mean, or else the data's own units."""

    def __init__(self, train: Points, standardize: bool) -> None:
        columns = [*train.x.T, train.observed().y]
        found = np.array([_centre_and_spread(column) if standardize else (0.0, 1.0) for column in columns])
        self.x_centre, self.x_spread = found[:-1].T
        self.y_centre, self.y_spread = found[-1]

    def convert(self, points: Points) -> Points:
        return Points((points.x - self.x_centre) / self.x_spread, (points.y - self.y_centre) / self.y_spread)

    def log_jacobian(self, points: Points) -> float:
        """What turns the log density of these points' converted outputs into that of the outputs as given."""
        return float(-np.log(self.y_spread) * np.count_nonzero(~np.isnan(points.y)))

    def prediction(
        self, log_weights: np.ndarray, means: np.ndarray, variances: np.ndarray, y: np.ndarray
    ) -> Prediction:
        """One draw's mixture of normals, of shape (components, items) and in converted units, in the data's units."""
        weights = np.exp(log_weights)
        mean = (weights * means).sum(0)
        variance = (weights * (variances + (means - mean) ** 2)).sum(0)
        missing = np.isnan(y)
        densities = -0.5 * (np.log(2 * np.pi * variances) + (np.where(missing, mean, y) - means) ** 2 / variances)
        log_density = np.logaddexp.reduce(log_weights + densities) - np.log(self.y_spread)
        return Prediction(
            np.where(missing, 0.0, log_density)[None],
            mean=(self.y_centre + self.y_spread * mean)[None],
            sd=(self.y_spread * np.sqrt(variance))[None],
        )
