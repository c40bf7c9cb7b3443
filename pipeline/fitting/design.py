"""Where to simulate: a grid or a space-filling design first, then wherever an optimiser proposes."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.search import Candidate, Point
from thali.analysis.fitting.surface import spread_points
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.settings import MOST_POINTS, FitSettings

POINTS_A_PARAMETER = 8
Values = dict[str, float]


def values_at(parameters: Mapping[str, Bounds], unit: Sequence[float] | np.ndarray) -> Values:
    return {key: bounds.setting(place) for (key, bounds), place in zip(parameters.items(), unit, strict=True)}


def first_points(
    candidate: Candidate, settings: FitSettings, swept: Mapping[str, list[float]], rng: np.random.Generator
) -> list[Values]:
    """Both kinds of design reach every bound, so that nothing has to be extrapolated far."""
    parameters = candidate.simulated
    if not parameters:
        return [{}]
    count = settings.points or POINTS_A_PARAMETER * len(parameters)
    if candidate.distinct_points <= count and not swept:
        return _product(parameters, [range(int(own.low), int(own.high) + 1) for own in parameters.values()])
    swept = {key: swept[key] for key, own in parameters.items() if key in swept and _spans(own, swept[key])}
    if (settings.design or ("grid" if len(swept) == len(parameters) else "sobol")) == "grid":
        steps = np.linspace(0, 1, max(2, round(count ** (1 / len(parameters)))))
        axes = [swept.get(key) or [bounds.setting(step) for step in steps] for key, bounds in parameters.items()]
        if (size := math.prod(map(len, axes))) > MOST_POINTS:
            raise InputError(f"the grid of {candidate.name} has {size:,} points, and a fit's limit is {MOST_POINTS:,}")
        points = _product(parameters, axes)
    else:
        unit = spread_points(count, len(parameters), rng)
        points = [values_at(parameters, row) for row in (unit - unit.min(0)) / np.ptp(unit, axis=0)]
    return list({tuple(point.values()): point for point in points}.values())


def _product(keys: Iterable[str], axes: Sequence[Sequence[float]]) -> list[Values]:
    return [dict(zip(keys, values, strict=True)) for values in itertools.product(*axes)]


def _spans(bounds: Bounds, values: list[float]) -> bool:
    return (bounds.low, bounds.high) == (values[0], values[-1])


def propose(candidate: Candidate, count: int, rng: np.random.Generator) -> list[Values]:
    """New points, by Optuna's tree-structured Parzen estimator. It goes by ranks, so noise does not throw it."""
    import optuna

    space = {key: optuna.distributions.FloatDistribution(0, 1) for key in candidate.simulated}
    tried = candidate.with_role("design", "refinement")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=0, multivariate=True, constant_liar=True, seed=int(rng.integers(2**31))
            )
            study = optuna.create_study(direction="maximize", sampler=sampler)
            for point in (point for point in tried if point.log_likelihood is not None):
                trial = {"params": _unit(candidate, point), "distributions": space, "value": point.log_likelihood}
                study.add_trial(optuna.trial.create_trial(**trial))  # type: ignore[arg-type]
            asked = [study.ask(dict(space)).params for _ in range(count)]
    finally:
        optuna.logging.set_verbosity(verbosity)
    points = (values_at(candidate.simulated, [own[key] for key in space]) for own in asked)
    distinct = {tuple(point.values()): point for point in points}
    return [point for point in distinct.values() if all(point != old.values for old in tried)]


def _unit(candidate: Candidate, point: Point) -> Values:
    return {key: float(np.clip(bounds.unit(point.values[key]), 0, 1)) for key, bounds in candidate.simulated.items()}
