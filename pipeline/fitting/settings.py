"""The `fit` and `recover` sections of the config."""

import math
from dataclasses import dataclass, field
from typing import Any

from thali.analysis.fitting.fitted import STORED_A_DRAW
from thali.analysis.fitting.likelihoods.table import LIKELIHOODS
from thali.analysis.fitting.responses import HELD_TOGETHER
from thali.analysis.fitting.search import Power
from thali.core.validate import (
    SettingError,
    require_at_most,
    require_between,
    require_choice,
    require_count,
    require_count_within,
    require_within,
)

MOST_POINTS = 2000  # the emulator's cost grows with their cube
MOST_FOLDS = 50
MOST_DRAWS = 100_000
PEOPLE_A_POINT, BATCHES = 4, (4, 16)  # the points of a round, where `fit.batch` is not given
MOST_SIMULATED = 10_000
SMALLEST_POOL, POOL_A_PARTICIPANT = 300, 5
LARGEST_EFFECT = 3


@dataclass
class FitSettings:
    parameters: dict[str, Any] = field(default_factory=dict)  # config key -> its bounds, or its value
    models: dict[str, Any] = field(default_factory=dict)  # the same, after a model's name and a dot
    predictors: dict[str, Any] = field(default_factory=dict)  # config key -> the covariates on which it depends
    likelihood: str | None = None
    scale: list[float] | None = None
    design: str | None = None
    points: int | None = None
    rounds: int = 4
    batch: int | None = None
    repeats: int = 4
    folds: int = 5
    hold_out: str | None = None
    draws: int = 500
    learners: int | None = None
    group: bool = True
    without_group: list[str] = field(default_factory=list)
    emulate: list[str] = field(default_factory=list)
    tolerance: float = 0.5
    pointwise_draws: int = 200

    @property
    def own_likelihood(self) -> str | None:
        """MODULE.CLASS, if the likelihood is a user's."""
        return self.likelihood if "." in str(self.likelihood) else None

    def __post_init__(self) -> None:
        if self.likelihood is not None and not self.own_likelihood:
            require_choice("fit.likelihood", self.likelihood, (*LIKELIHOODS, "or MODULE.CLASS for your own"))
        for name, choices in {"design": ("sobol", "grid"), "hold_out": HELD_TOGETHER}.items():
            if getattr(self, name) is not None:
                require_choice(f"fit.{name}", getattr(self, name), tuple(choices))
        self.emulate, self.without_group = self.emulate or [], self.without_group or []
        counts = {"points": 3, "rounds": 0, "batch": 1, "repeats": 2, "folds": 2, "draws": 100, "learners": 1}
        for name, least in counts.items():
            if getattr(self, name) is not None:
                require_count(f"fit.{name}", getattr(self, name), least)
        require_at_most(
            "fit.points + fit.rounds × fit.batch",
            (self.points or 0) + self.rounds * (self.batch or BATCHES[1]),
            MOST_POINTS,
        )
        require_at_most("fit.repeats", self.repeats, MOST_POINTS)
        require_at_most("fit.folds", self.folds, MOST_FOLDS)
        require_at_most("fit.draws", self.draws, MOST_DRAWS)
        require_at_most("fit.learners", self.learners or 0, MOST_DRAWS)
        require_count("fit.pointwise_draws", self.pointwise_draws, 0)
        require_at_most("fit.pointwise_draws", self.pointwise_draws, STORED_A_DRAW * self.draws)
        if self.tolerance != math.inf:
            require_within("fit.tolerance", self.tolerance, 0)
        ends = self.scale
        numbers = ends is not None and all(type(end) in (int, float) and math.isfinite(end) for end in ends)
        if ends is not None and not (numbers and len(ends) == 2 and ends[0] < ends[1]):
            raise SettingError(f"fit.scale must be two numbers, the lower one first, such as [0,6], not {ends}")


@dataclass
class RecoverSettings:
    participants: int | list[int] = 40  # several only with an effect
    repeats: int = 1
    trials: int | None = None
    spread: float = 1.0
    effect: list[float] | None = None
    experiments: int = 200
    correlation: float = 0.5
    pool: int | None = None

    def __post_init__(self) -> None:
        given: list[Any] = self.participants if isinstance(self.participants, list) else [self.participants]
        self.sizes = [int(size) if isinstance(size, float) and size.is_integer() else size for size in given or [None]]
        for size in self.sizes:
            require_count_within("recover.participants", size, 3, MOST_SIMULATED)
        for name, least in {"repeats": 1, "trials": 1, "experiments": 20, "pool": 20}.items():
            if getattr(self, name) is not None:
                require_count_within(f"recover.{name}", getattr(self, name), least, MOST_SIMULATED)
        require_within("recover.spread", self.spread, 0.01, 1)
        require_between("recover.correlation", self.correlation, -1e-9, 1)
        for effect in self.effect or ():
            require_within("recover.effect", effect, -LARGEST_EFFECT, LARGEST_EFFECT)
        if not self.effect and (len(self.sizes) > 1 or self.pool):
            key = "recover.pool is" if self.pool else "recover.participants takes several numbers only"
            raise SettingError(f"{key} for working out power, so give recover.effect too")

    @property
    def simulated(self) -> int:
        """For each model."""
        usual = min(max(SMALLEST_POOL, POOL_A_PARTICIPANT * max(self.sizes)), MOST_SIMULATED)
        return (self.pool or usual) if self.effect else self.sizes[0]

    @property
    def power(self) -> Power | None:
        effects = tuple(sorted(set(map(float, self.effect or ()))))
        return Power(effects, tuple(sorted(set(self.sizes))), self.experiments, self.correlation) if effects else None
