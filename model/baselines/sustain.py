"""SUSTAIN (Love, Medin & Gureckis 2004), learning with feedback: a new cluster is recruited after each mistake."""

import math

import numpy as np

from thali.core.validate import require_within
from thali.model.baselines.comparing import cue_scales, gap, softmax
from thali.model.learner import Learner
from thali.model.trials import TrialDesign

TIE = 1 + 1e-14  # so that rounding does not choose between clusters that are equally active
LEAST_TUNING = 1e-9  # a distance far above 1 could take it below 0, where the model is undefined


class SUSTAIN(Learner):
    """A cluster at distances μ has activation H = Σ λ^focus exp(−λμ) / Σ λ^focus, over the dimensions' tunings λ.

    The most active wins, the oldest in a tie, and its output is H × H^competition / Σ H^competition. A category's
    output is C = the winner's weight × its output, and P(category) ∝ exp(consistency × C). Unless the right category
    alone has the highest C, a cluster is recruited at the stimulus. Then, for the winner:

        Δposition = learning_rate × (stimulus − position)
        Δλ = learning_rate × exp(−λμ) (1 − λμ)
        Δweight = learning_rate × (teacher − C) × its output, with a humble teacher of 1 or 0

    As in catlearn, C is that of the forecast, even where a new cluster has since become the winner.
    """

    focus: float = 9.01245
    competition: float = 1.252233
    consistency: float = 16.924073
    learning_rate: float = 0.092327

    compiled = True
    inner = ("clusters", "recruited", "activation", "tuning")

    def __post_init__(self) -> None:
        for name in ("focus", "competition", "consistency"):
            require_within(f"model.{name}", getattr(self, name), 0)
        require_within("model.learning_rate", self.learning_rate, 0, 1)

    def start(self, design: TrialDesign) -> None:
        self.scales, self.first_cue = cue_scales(design.dimension), np.zeros(design.n_dimensions + 1, np.int64)
        for cue in range(design.n_cues):
            self.first_cue[design.dimension[cue] + 1] = cue + 1
        self.positions = np.empty((design.n_trials, design.n_cues))
        self.weights, self.activations = np.empty((design.n_trials, design.n_levels)), np.empty(design.n_trials)
        self.tuning = np.ones(design.n_dimensions)
        self.outputs, self.chances = np.zeros(design.n_levels), np.zeros(design.n_levels)
        self.clusters, self.winner, self.output, self.activation = 0, 0, 0.0, 0.0

    def distance(self, cues: np.ndarray, cluster: int, dimension: int) -> float:
        total = 0.0
        for cue in range(self.first_cue[dimension], self.first_cue[dimension + 1]):
            total += self.scales[cue] * gap(cues[cue], self.positions[cluster, cue])
        return total

    def is_shown(self, cues: np.ndarray, dimension: int) -> bool:
        return not math.isnan(cues[self.first_cue[dimension]])

    def activate(self, cues: np.ndarray) -> None:
        sharpest, total = 0.0, 0.0
        for dimension in range(len(self.tuning)):
            sharpest = max(sharpest, self.tuning[dimension] if self.is_shown(cues, dimension) else 0.0)
        for cluster in range(self.clusters):
            self.activations[cluster] = 0.0
        for dimension in range(len(self.tuning)):
            if self.is_shown(cues, dimension):
                tuning = self.tuning[dimension]
                share = 1.0 if tuning == sharpest else (tuning / sharpest) ** self.focus
                total, mismatch = total + share, math.exp(-tuning)
                for cluster in range(self.clusters):
                    apart = self.distance(cues, cluster, dimension)
                    match = 1 - apart + apart * mismatch if apart * (1 - apart) == 0 else math.exp(-tuning * apart)
                    self.activations[cluster] += share * match
        for cluster in range(self.clusters):
            self.activations[cluster] = self.activations[cluster] / total if total else 1.0

    def compete(self) -> None:
        top, rivalry = -1.0, 1.0
        for cluster in range(self.clusters):
            if self.activations[cluster] > top * TIE:
                self.winner, top = cluster, self.activations[cluster]
        for cluster in range(self.clusters):
            if cluster != self.winner and top > 0:
                rivalry += min(1.0, self.activations[cluster] / top) ** self.competition
        self.output = max(top, 0.0) / rivalry

    def forecast(self, cues: np.ndarray) -> np.ndarray:
        if self.clusters:
            self.activate(cues)
            self.compete()
            self.activation = self.activations[self.winner]
            for level in range(len(self.outputs)):
                self.outputs[level] = self.weights[self.winner, level] * self.output
        return softmax(self.outputs, self.consistency, self.chances)

    def recruit(self, cues: np.ndarray) -> None:
        for cue in range(len(cues)):
            self.positions[self.clusters, cue] = cues[cue]
        for level in range(len(self.outputs)):
            self.weights[self.clusters, level] = 0.0
        self.activations[self.clusters] = 1.0
        self.clusters += 1
        self.compete()

    def update(self, cues: np.ndarray, outcome: int) -> None:
        self.recruited = False
        for level in range(len(self.outputs)):
            self.recruited |= level != outcome and self.outputs[level] >= self.outputs[outcome]
        if self.recruited:
            self.recruit(cues)
        rate, winner = self.learning_rate, self.winner
        for dimension in range(len(self.tuning)):
            if self.is_shown(cues, dimension):
                reach = self.tuning[dimension] * self.distance(cues, winner, dimension)
                step = math.exp(-reach) * (1 - reach) if reach else 1.0
                self.tuning[dimension] = max(self.tuning[dimension] + rate * step, LEAST_TUNING)
        for cue in range(len(cues)):
            position = self.positions[winner, cue]
            if not math.isnan(cues[cue]):
                moved = cues[cue] if math.isnan(position) else position + rate * (cues[cue] - position)
                self.positions[winner, cue] = moved
        for level in range(len(self.outputs)):
            error = max(1 - self.outputs[level], 0.0) if level == outcome else min(-self.outputs[level], 0.0)
            self.weights[winner, level] += rate * error * self.output
