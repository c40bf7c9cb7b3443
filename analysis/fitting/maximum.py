"""The greatest likelihood within the bounds, sought from the points that exploring the posterior has visited.

Differential evolution crosses steps and whole numbers, which have no slope. L-BFGS then climbs from its result, and
from good points elsewhere in the cube, since a mode with little of the posterior may still be the highest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from thali.analysis.fitting.space import Space

Heights = Callable[[np.ndarray], np.ndarray]  # of settings (settings, dimensions) in the unit cube
STEP = 1e-7
GENERATIONS, MEMBERS_A_DIMENSION = 14, 8
APART = 0.3  # of the cube's side
HOPELESS = 15.0  # nats below the best point, from where no climb starts


class Peak(NamedTuple):
    unit: np.ndarray
    height: float


def highest(peaks: list[Peak]) -> Peak:
    return max(peaks, key=lambda peak: peak.height)


def search(
    heights: Heights, space: Space, unit: np.ndarray, known: np.ndarray, climbs: int, rng: np.random.Generator
) -> Peak:
    """`known` holds the heights at `unit`."""
    order = np.argsort(-known, kind="stable")
    unit, known = unit[order], known[order]
    if not space.dimensions:
        return Peak(unit[0], float(known[0]))
    members = MEMBERS_A_DIMENSION * (space.dimensions + 1)
    starts, open_ = [_evolve(heights, unit[:members], known[:members], rng)], known > known[0] - HOPELESS
    while len(starts) < climbs and (open_ := open_ & (np.abs(unit - starts[-1]).max(1) > APART)).any():
        starts.append(unit[open_.argmax()])
    return _try_neighbours(heights, space, highest([climb(heights, start) for start in starts]))


def _evolve(heights: Heights, unit: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each member steps toward one of the best, and along the difference between two others."""
    for _ in range(GENERATIONS):
        leaders = np.argsort(-known, kind="stable")[rng.integers(len(unit) // 5 + 1, size=len(unit))]
        first, second = rng.integers(len(unit), size=(2, len(unit)))
        moved = unit + rng.uniform(0.3, 1, (len(unit), 1)) * (unit[leaders] - unit + unit[first] - unit[second])
        trial = np.where(rng.random(unit.shape) < 0.85, moved, unit).clip(0, 1)
        found = heights(trial)
        unit, known = np.where((found >= known)[:, None], trial, unit), np.maximum(found, known)
    return unit[known.argmax()]


def _try_neighbours(heights: Heights, space: Space, peak: Peak) -> Peak:
    """A whole number's neighbour may be higher, once the other parameters have followed it."""
    for place, axis in ((place, axis) for place, axis in enumerate(space.axes) if axis.whole):
        for value in axis.values(peak.unit[place]) + np.array([-1, 1]):
            if axis.low <= value <= axis.high:
                start = np.where(np.arange(space.dimensions) == place, axis.unit(value), peak.unit)
                peak = highest([peak, climb(heights, start)])
    return peak


def climb(heights: Heights, start: np.ndarray, precision: float = 1e-9) -> Peak:
    """The highest point that was visited. A point and its neighbours are evaluated in one call, which is what costs."""
    visited = [Peak(start, float(heights(start[None])[0]))]
    if not (len(start) and np.isfinite(visited[0].height)):
        return visited[0]

    def downhill(point: np.ndarray) -> tuple[float, np.ndarray]:
        steps = np.where(point > 0.5, -STEP, STEP)
        found = heights(np.vstack([point, point + np.diag(steps)]))
        if not np.isfinite(found[0]):
            return 100 - visited[0].height, np.zeros(len(point))
        visited.append(Peak(point.copy(), float(found[0])))
        return -found[0], np.where(np.isfinite(found[1:]), found[0] - found[1:], 0) / steps

    options = {"ftol": precision, "gtol": 1e-3, "maxfun": 40 + 12 * len(start), "maxls": 12}
    minimize(downhill, start, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * len(start), options=options)
    return highest(visited)
