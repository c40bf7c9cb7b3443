"""ALCOVE (Kruschke 1992): a network of exemplars, whose weights and attention follow the gradient of its error."""

import math
from collections.abc import Sequence

import numpy as np

from thali.core.validate import require_between, require_within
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
    and otherwise `wrong_teacher`. A humble teacher is content with an output beyond that. With e = teacher − o:

        Δweight = learning_rate × e × a
        Δattention = −attention_rate × c × Σ over nodes of (Σ e × weight) × a × |difference|, and it stops at 0

    Nosofsky et al. (1994) used a `background`, with which P(category) ∝ max(o, 0) + background, and a wrong teacher of
    0. They also kept the sum of attention at 1, as `normalize` does.
    """

    specificity: float = 6.5
    phi: float = 2.0
    learning_rate: float = 0.03
    attention_rate: float = 0.0033
    initial_attention: Sequence[float] | None = None
    humble: bool = True
    wrong_teacher: float = -1.0
    background: float | None = None
    normalize: bool = False

    compiled = True
    inner = ("error", "attention")

    def __post_init__(self) -> None:
        for name in ("specificity", "phi", "learning_rate", "attention_rate"):
            require_within(f"model.{name}", getattr(self, name), 0, 1e6)
        require_shares("model.initial_attention", self.initial_attention)
        require_within("model.wrong_teacher", self.wrong_teacher, -1, 0)
        if self.background is not None:
            require_between("model.background", self.background, 0)

    def check_design(self, design: TrialDesign) -> None:
        things = "columns or pixels that are cues"
        require_one_each("model.initial_attention", self.initial_attention, design.n_dimensions, things)

    def start(self, design: TrialDesign) -> None:
        self.dimension, self.scales = design.dimension, cue_scales(design.dimension)
        self.attention = shares_or_equal(self.initial_attention, design.n_dimensions)
        count = len(design.stimuli)
        self.nodes, self.gaps = np.empty((design.n_cues, count)), np.empty((design.n_cues, count))
        self.binary = True
        for node in range(count):
            self.binary &= is_binary(design.stimuli[node])
            for cue in range(design.n_cues):
                self.nodes[cue, node] = design.stimuli[node, cue]
        self.weights, self.activations, self.blame = (
            np.zeros((design.n_levels, count)),
            np.zeros(count),
            np.zeros(count),
        )
        self.outputs, self.chances = np.zeros(design.n_levels), np.zeros(design.n_levels)

    def sensitivity(self, cue: int) -> float:
        return self.specificity * self.attention[self.dimension[cue]] * self.scales[cue]

    def activate(self, cues: np.ndarray) -> None:
        activations = self.activations
        for node in range(len(activations)):
            activations[node] = 0.0
        for cue in range(len(cues)):
            sensitivity = self.sensitivity(cue)
            for node in range(len(activations)):
                self.gaps[cue, node] = gap(cues[cue], self.nodes[cue, node])
                activations[node] -= sensitivity * self.gaps[cue, node]
        for node in range(len(activations)):
            activations[node] = math.exp(activations[node])

    def activate_binary(self, cues: np.ndarray) -> None:
        """The same as a product over mismatches, with one exponential for each cue and none for each node."""
        activations = self.activations
        for node in range(len(activations)):
            activations[node] = 1.0
        for cue in range(len(cues)):
            value, mismatch = cues[cue], math.exp(-self.sensitivity(cue))
            for node in range(len(activations)):
                self.gaps[cue, node] = apart = abs(value - self.nodes[cue, node])
                activations[node] *= 1 - apart + apart * mismatch

    def forecast(self, cues: np.ndarray) -> np.ndarray:
        # This lets the compiler drop the checks of bounds from the loops over nodes.
        assert len(self.activations) == len(self.blame) == self.nodes.shape[1]
        assert len(self.activations) == self.gaps.shape[1] == self.weights.shape[1]
        if self.binary and is_binary(cues):
            self.activate_binary(cues)
        else:
            self.activate(cues)
        for level in range(len(self.outputs)):
            total = 0.0
            for node in range(len(self.activations)):
                total += self.weights[level, node] * self.activations[node]
            self.outputs[level] = total
        return softmax(self.outputs, self.phi, self.chances) if self.background is None else self.ratio(self.background)

    def ratio(self, background: float) -> np.ndarray:
        total = 0.0
        for level in range(len(self.outputs)):
            self.chances[level] = max(self.outputs[level], 0.0) + background
            total += self.chances[level]
        for level in range(len(self.outputs)):
            self.chances[level] /= total
        return self.chances

    def update(self, cues: np.ndarray, outcome: int) -> None:
        blame, self.error = self.blame, 0.0
        for level in range(len(self.outputs)):
            sign, teacher = (1.0, 1.0) if level == outcome else (-1.0, self.wrong_teacher)
            shortfall = sign * (teacher - self.outputs[level])
            error = sign * min(max(shortfall, 0.0 if self.humble else -LARGEST_ERROR), LARGEST_ERROR)
            self.error += error * error / 2
            for node in range(len(blame)):
                step = error * self.activations[node]
                blame[node] = step * self.weights[level, node] + (blame[node] if level else 0.0)
                self.weights[level, node] += self.learning_rate * step
        self.shift_attention()

    def shift_attention(self) -> None:
        attention, moved, total = self.attention, 0.0, 0.0
        for cue in range(len(self.gaps)):
            slope = 0.0
            for node in range(len(self.blame)):
                slope += self.blame[node] * self.gaps[cue, node]
            step = -self.attention_rate * self.specificity * self.scales[cue] * slope
            attention[self.dimension[cue]] += step
            moved += step
        for dimension in range(len(attention)):
            attention[dimension] = max(attention[dimension] - (moved / len(attention) if self.normalize else 0.0), 0.0)
            total += attention[dimension]
        if self.normalize and total > 0:
            for dimension in range(len(attention)):
                attention[dimension] /= total


def is_binary(cues: np.ndarray) -> bool:
    binary = True
    for value in cues:
        binary &= value * (1 - value) == 0
    return binary
