"""What the learners of categories share: how far a stimulus is from a remembered one, and the choice that follows.

Two stimuli differ on a dimension by the absolute difference of their values, or by 1 where they have different levels
of a categorical one. A dimension that either lacks adds nothing. These functions are compiled with the learners.
"""

import math
from collections.abc import Sequence

import numpy as np

from thali.core.validate import SettingError, require_between, require_within
from thali.model.learner import Learner
from thali.model.trials import TrialDesign


def require_shares(key: str, value: Sequence[float] | None) -> None:
    if value is not None:
        if isinstance(value, str) or not isinstance(value, Sequence | np.ndarray):
            raise SettingError(f"{key} must be null or a list of numbers, not {value!r}")
        for share in value:
            require_within(key, share, 0)


def require_one_each(key: str, value: Sequence[float] | None, count: int, things: str) -> None:
    if value is not None and len(value) != count:
        raise SettingError(f"{key} has {len(value)} numbers, and needs one for each of the {count} {things}")


def shares_or_equal(shares: Sequence[float] | None, count: int) -> np.ndarray:
    found = np.empty(count)
    for place in range(count):
        found[place] = 1 / count if shares is None else shares[place]
    return found


def cue_scales(dimension: np.ndarray) -> np.ndarray:
    """A change of level moves two of a categorical dimension's cues, so each counts for half."""
    scales = np.ones(len(dimension))
    for cue in range(1, len(dimension)):
        if dimension[cue] == dimension[cue - 1]:
            scales[cue - 1] = scales[cue] = 0.5
    return scales


def gap(one: float, other: float) -> float:
    difference = abs(one - other)
    return difference if difference > 0 else 0.0


def softmax(values: np.ndarray, slope: float, chances: np.ndarray) -> np.ndarray:
    """exp(slope × value), scaled to sum to 1. It is written into `chances`."""
    if len(values) == 2:
        odds = math.exp(-slope * abs(values[1] - values[0]))
        more = 1 / (1 + odds)
        chances[0], chances[1] = (more, odds * more) if values[0] > values[1] else (odds * more, more)
        return chances
    top, total = -math.inf, 0.0
    for level in range(len(values)):
        top = max(top, values[level])
    for level in range(len(values)):
        chances[level] = math.exp(slope * (values[level] - top))
        total += chances[level]
    for level in range(len(values)):
        chances[level] /= total
    return chances


def log_add(one: float, other: float) -> float:
    high, low = max(one, other), min(one, other)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


class SimilarityLearner(Learner):
    """P(category) ∝ bias × (its similarity + background)^gamma.

    Similarity is exp(−specificity × d^similarity_power), where d = (Σ attention × |difference|^r)^(1/r), and r is
    `distance_power`. A memory's weight is exp(−decay × the trials since it).
    """

    specificity: float = 3.0
    attention: Sequence[float] | None = None
    bias: Sequence[float] | None = None
    gamma: float = 1.0
    background: float = 0.1
    decay: float = 0.0
    distance_power: float = 1.0
    similarity_power: float = 1.0

    compiled = True

    def __post_init__(self) -> None:
        for name in ("specificity", "background", "decay"):
            require_within(f"model.{name}", getattr(self, name), 0)
        require_between("model.gamma", self.gamma, 0)
        require_within("model.distance_power", self.distance_power, 0.1, 10)
        require_within("model.similarity_power", self.similarity_power, 0.1, 10)
        require_shares("model.attention", self.attention)
        require_shares("model.bias", self.bias)
        if self.bias is not None and not any(self.bias):
            raise SettingError("model.bias must be above 0 for at least one category")

    def check_design(self, design: TrialDesign) -> None:
        require_one_each("model.attention", self.attention, design.n_dimensions, "columns or pixels that are cues")
        require_one_each("model.bias", self.bias, design.n_levels, "levels of the outcome")

    def prepare(self, design: TrialDesign) -> None:
        attention = shares_or_equal(self.attention, design.n_dimensions)
        self.cue_weights = cue_scales(design.dimension)
        for cue in range(design.n_cues):
            self.cue_weights[cue] *= attention[design.dimension[cue]]
        self.biases = shares_or_equal(self.bias, design.n_levels)
        self.evidence, self.chances = np.zeros(design.n_levels), np.zeros(design.n_levels)
        self.trial = 0

    def log_similarity(self, cues: np.ndarray, memory: np.ndarray) -> float:
        total, power = 0.0, self.distance_power
        for cue in range(len(cues)):
            apart = gap(cues[cue], memory[cue])
            total += self.cue_weights[cue] * (apart if power == 1 else apart * apart if power == 2 else apart**power)
        return -self.specificity * (
            total if self.similarity_power == power else total ** (self.similarity_power / power)
        )

    def choose_from_logs(self) -> np.ndarray:
        """`evidence` holds each category's log similarity. Where no category has any, the bias decides."""
        scores, floor = self.evidence, math.log(self.background) if self.background > 0 else -math.inf
        undecided = True
        for level in range(len(scores)):
            bias = self.biases[level]
            scores[level] = self.gamma * log_add(scores[level], floor) + math.log(bias) if bias > 0 else -math.inf
            undecided = undecided and scores[level] == -math.inf
        if undecided:
            for level in range(len(scores)):
                scores[level] = math.log(self.biases[level]) if self.biases[level] > 0 else -math.inf
        return softmax(scores, 1.0, self.chances)

    def choose(self) -> np.ndarray:
        """The same from similarities that are no logs, which is faster. None may be so small as to have lost digits."""
        top, total = 0.0, 0.0
        for level in range(len(self.evidence)):
            top = max(top, self.evidence[level] + self.background if self.biases[level] > 0 else 0.0)
        for level in range(len(self.evidence)):
            ratio = min(1.0, (self.evidence[level] + self.background) / top)
            self.chances[level] = self.biases[level] * (ratio if self.gamma == 1 else ratio**self.gamma)
            total += self.chances[level]
        for level in range(len(self.evidence)):
            self.chances[level] /= total
        return self.chances
