"""The hybrid of Rescorla-Wagner and Pearce-Hall (Li et al. 2011): a cue is learned about faster after a surprise."""

import numpy as np

from thali.core.validate import require_between, require_within
from thali.model.learner import Learner
from thali.model.trials import TrialDesign


class PearceHall(Learner):
    """V = initial + Σ weight × cue, and δ = outcome − V. Each cue that is present has an associability α:

        Δweight = learning_rate × α × δ × cue
        Δα = associability_rate × (|δ| − α)

    Each level of the outcome has a V of its own, and |δ| is half of the sum over them. A level's probability is its V,
    kept within `floor` of 0 and 1. As in `RescorlaWagner`, a step is cut short where V would pass the outcome.
    """

    learning_rate: float = 0.3
    associability_rate: float = 0.3
    initial_associability: float = 1.0
    initial: float | None = None  # the first V of all levels but level 0, together; by default all are alike
    floor: float = 0.01

    compiled = True
    missing_cue = 0.0
    inner = ("value", "error", "associability")

    def __post_init__(self) -> None:
        for name in ("learning_rate", "associability_rate", "initial_associability"):
            require_within(f"model.{name}", getattr(self, name), 0, 1)
        if self.initial is not None:
            require_within("model.initial", self.initial, 0, 1)
        require_between("model.floor", self.floor, 0, 0.5)

    def start(self, design: TrialDesign) -> None:
        levels = design.n_levels
        initial = 1 - 1 / levels if self.initial is None else self.initial
        self.baseline = np.full(levels, initial / (levels - 1))
        self.baseline[0] = 1 - initial
        self.weights = np.zeros((levels, design.n_cues))
        self.alphas = np.full(design.n_cues, self.initial_associability)
        self.values, self.chances = np.zeros(levels), np.zeros(levels)

    def forecast(self, cues: np.ndarray) -> np.ndarray:
        total, present, alphas = 0.0, 0, 0.0
        for level in range(len(self.values)):
            value = self.baseline[level]
            for cue in range(len(cues)):
                value += self.weights[level, cue] * cues[cue]
            self.values[level], self.chances[level] = value, min(max(value, self.floor), 1 - self.floor)
            total += self.chances[level]
        for level in range(len(self.values)):
            self.chances[level] /= total
        for cue in range(len(cues)):
            present += cues[cue] != 0
            alphas += self.alphas[cue] * (cues[cue] != 0)
        self.value, self.associability = self.values[1], alphas / present if present else np.nan
        return self.chances

    def update(self, cues: np.ndarray, outcome: int) -> None:
        gain, surprise = 0.0, 0.0
        for cue in range(len(cues)):
            gain += self.learning_rate * self.alphas[cue] * cues[cue] * cues[cue]
        rate = self.learning_rate / max(1.0, gain)
        for level in range(len(self.values)):
            error = (level == outcome) - self.values[level]
            surprise += abs(error) / 2
            for cue in range(len(cues)):
                self.weights[level, cue] += rate * self.alphas[cue] * error * cues[cue]
        for cue in range(len(cues)):
            self.alphas[cue] += self.associability_rate * (surprise - self.alphas[cue]) * (cues[cue] != 0)
        self.error = (outcome == 1) - self.value
