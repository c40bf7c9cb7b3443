"""The first points at which an emulated model is simulated: a grid or a space-filling design."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.importance import spread_points
from thali.analysis.fitting.search import Candidate
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.settings import MOST_POINTS, FitSettings

POINTS_A_PARAMETER = 8


def first_points(
    candidate: Candidate, settings: FitSettings, swept: Mapping[str, list[float]], rng: np.random.Generator
) -> list[dict[str, float]]:
    """Both kinds of design reach every bound, so that nothing has to be extrapolated far."""
    space, parameters = candidate.space, candidate.simulated
    if not (dimensions := space.model_dimensions):
        return [{}]
    count = settings.points or POINTS_A_PARAMETER * dimensions
    if candidate.distinct_points <= count and not swept:
        wholes = (range(int(own.low), int(own.high) + 1) for own in parameters.values())
        return [dict(zip(parameters, values, strict=True)) for values in itertools.product(*wholes)]
    swept = {key: swept[key] for key, own in parameters.items() if key in swept and _spans(own, swept[key])}
    if (settings.design or ("grid" if len(swept) == len(parameters) else "sobol")) == "grid":
        steps = [np.linspace(0, 1, max(2, round(count ** (1 / dimensions))))] * dimensions
        for key, values in swept.items():
            steps[space.axis_of[key]] = parameters[key].unit(values)
        if (size := math.prod(map(len, steps))) > MOST_POINTS:
            raise InputError(f"the grid of {candidate.name} has {size:,} points, and a fit's limit is {MOST_POINTS:,}")
        points = [space.setting(np.array(unit)) for unit in itertools.product(*steps)]
        for point, (key, values) in itertools.product(points, swept.items()):  # unrounded, as a sweep would run them
            point[key] = values[np.abs(np.subtract(values, point[key])).argmin()]
    else:
        unit = spread_points(count, dimensions, rng)
        points = [space.setting(row) for row in (unit - unit.min(0)) / np.ptp(unit, axis=0)]
    return list({tuple(point.values()): point for point in points}.values())


def _spans(bounds: Bounds, values: list[float]) -> bool:
    return (bounds.low, bounds.high) == (values[0], values[-1])
