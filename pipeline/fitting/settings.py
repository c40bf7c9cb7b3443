"""The `fit` and `recover` sections of the config."""

import math
from dataclasses import dataclass, field
from typing import Any

from thali.analysis.fitting.likelihoods.table import LIKELIHOODS
from thali.analysis.fitting.responses import HELD_TOGETHER
from thali.core.validate import SettingError, require_at_most, require_choice, require_count, require_within

MOST_POINTS = 2000  # the emulator's cost grows with their cube
MOST_FOLDS = 50
MOST_DRAWS = 100_000
PEOPLE_A_POINT, BATCHES = 4, (4, 16)  # the points of a round, where `fit.batch` is not given
MOST_SIMULATED = 10_000


@dataclass
class FitSettings:
    parameters: dict[str, Any] = field(default_factory=dict)  # config key -> its bounds, or its value
    models: dict[str, Any] = field(default_factory=dict)  # the same, after a model's name and a dot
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
    emulate: list[str] = field(default_factory=list)
    tolerance: float = 0.5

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
        self.emulate = self.emulate or []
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
        if self.tolerance != math.inf:
            require_within("fit.tolerance", self.tolerance, 0)
        ends = self.scale
        numbers = ends is not None and all(type(end) in (int, float) and math.isfinite(end) for end in ends)
        if ends is not None and not (numbers and len(ends) == 2 and ends[0] < ends[1]):
            raise SettingError(f"fit.scale must be two numbers, the lower one first, such as [0,6], not {ends}")


@dataclass
class RecoverSettings:
    participants: int = 40
    repeats: int = 1

    def __post_init__(self) -> None:
        for name, least in {"participants": 3, "repeats": 1}.items():
            require_count(f"recover.{name}", getattr(self, name), least)
            require_at_most(f"recover.{name}", getattr(self, name), MOST_SIMULATED)
