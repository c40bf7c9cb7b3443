"""ALCOVE (Kruschke 1992): a network of exemplars, whose weights and attention follow the gradient of its error."""

import math
from collections.abc import Sequence

import numpy as np

from thali.core.validate import require_within
from thali.model.baselines.comparing import (
    cue_scales,
    gap,
    require_one_each,
    require_shares,
    shares_or_equal,
    softmax,
)
from thali.model.learner import Learner
from thali.model.trials import TrialDesign

LARGEST_ERROR = 1e100  # at a high learning rate the weights diverge, and would overflow


class ALCOVE(Learner):
    """Each distinct training stimulus is a hidden node, with activation a = exp(−c Σ attention × |difference|).

    A category's output is o = Σ weight × a, and P(category) ∝ exp(phi × o). Its teacher is 1 if it is the right one,
    and otherwise −1. A humble teacher is content with an output beyond that. With e = teacher − o:

        Δweight = learning_rate × e × a
        Δattention = −attention_rate × c × Σ over nodes of (Σ e × weight) × a × |difference|, and it stops at 0
    """

    specificity: float = 6.5
    phi: float = 2.0
    learning_rate: float = 0.03
    attention_rate: float = 0.0033
    initial_attention: Sequence[float] | None = None
    humble: bool = True

    compiled = True
    inner = ("error", "attention")

    def __post_init__(self) -> None:
        for name in ("specificity", "phi", "learning_rate", "attention_rate"):
            require_within(f"model.{name}", getattr(self, name), 0, 1e6)
        require_shares("model.initial_attention", self.initial_attention)

    def check_design(self, design: TrialDesign) -> None:
        things = "columns or pixels that are cues"
        require_one_each("model.initial_attention", self.initial_attention, design.n_dimensions, things)

    def start(self, design: TrialDesign) -> None:
        self.nodes, self.dimension, self.scales = design.stimuli, design.dimension, cue_scales(design.dimension)
        self.attention = shares_or_equal(self.initial_attention, design.n_dimensions)
        self.weights = np.zeros((design.n_levels, len(self.nodes)))
        self.activations, self.blame = np.zeros(len(self.nodes)), np.zeros(len(self.nodes))
        self.outputs, self.chances = np.zeros(design.n_levels), np.zeros(design.n_levels)

    def forecast(self, cues: np.ndarray) -> np.ndarray:
        activations = self.activations
        for node in range(len(activations)):
            distance = 0.0
            for cue in range(len(cues)):
                distance += (
                    self.attention[self.dimension[cue]] * self.scales[cue] * gap(cues[cue], self.nodes[node, cue])
                )
            activations[node] = math.exp(-self.specificity * distance)
        for level in range(len(self.outputs)):
            total = 0.0
            for node in range(len(activations)):
                total += self.weights[level, node] * activations[node]
            self.outputs[level] = total
        return softmax(self.outputs, self.phi, self.chances)

    def update(self, cues: np.ndarray, outcome: int) -> None:
        activations, blame = self.activations, self.blame
        for node in range(len(blame)):
            blame[node] = 0.0
        self.error = 0.0
        for level in range(len(self.outputs)):
            teacher = 1.0 if level == outcome else -1.0
            shortfall = 1 - teacher * self.outputs[level]
            error = teacher * min(max(shortfall, 0.0 if self.humble else -LARGEST_ERROR), LARGEST_ERROR)
            self.error += error * error / 2
            for node in range(len(blame)):
                step = error * activations[node]
                blame[node] += step * self.weights[level, node]
                self.weights[level, node] += self.learning_rate * step
        for cue in range(len(cues)):
            slope = 0.0
            for node in range(len(blame)):
                slope += blame[node] * gap(cues[cue], self.nodes[node, cue])
            self.attention[self.dimension[cue]] -= self.attention_rate * self.specificity * self.scales[cue] * slope
        for dimension in range(len(self.attention)):
            self.attention[dimension] = max(self.attention[dimension], 0.0)
