"""The generalized context model (Nosofsky 1986), as a learner that stores every trial that has feedback."""

import math

import numpy as np

from thali.model.baselines.comparing import SimilarityLearner, log_add
from thali.model.trials import TrialDesign

TABULATED = 64  # up to so many distinct stimuli, the similarity of each pair is worked out only once
FAINT = 1e-250  # a sum of similarities below this is worked out again in logs


def position_of(cues: np.ndarray, stimuli: np.ndarray) -> int:
    """Or −1, for a test item that is no training stimulus."""
    found = -1
    for stimulus in range(len(stimuli)):
        same = True
        for cue in range(len(cues)):
            one, other = cues[cue], stimuli[stimulus, cue]
            same &= (one == other) | (math.isnan(one) & math.isnan(other))
        found = stimulus if same else found
    return found


class GCM(SimilarityLearner):
    """A category's similarity is the sum over its exemplars.

    Exemplars with one stimulus and one category are held together: as their weight when the last of them was stored,
    and the trial on which that was.
    """

    inner = ("familiarity",)

    def start(self, design: TrialDesign) -> None:
        self.prepare(design)
        self.stimuli, count = design.stimuli, len(design.stimuli)
        self.strength, self.stored_on = np.zeros((count, design.n_levels)), np.zeros((count, design.n_levels), np.int64)
        self.known = 0  # no stimulus after so many has been stored
        self.retention, kept = np.ones(design.n_trials + 1), math.exp(-self.decay)
        for age in range(design.n_trials):
            self.retention[age + 1] = self.retention[age] * kept if self.retention[age] > FAINT**1.2 else 0.0
        self.tabulated = count if count <= TABULATED else 0
        self.similarity = np.zeros((self.tabulated + 1, count))  # the last row is for any other stimulus
        for row in range(self.tabulated):
            self.compare(self.stimuli[row], row, count)

    def compare(self, cues: np.ndarray, row: int, count: int) -> None:
        for stimulus in range(count):
            self.similarity[row, stimulus] = math.exp(self.log_similarity(cues, self.stimuli[stimulus]))

    def forecast(self, cues: np.ndarray) -> np.ndarray:
        self.shown = row = position_of(cues, self.stimuli)
        if not 0 <= row < self.tabulated:
            row = self.tabulated
            self.compare(cues, row, self.known)
        self.familiarity, least = 0.0, math.inf
        for level in range(len(self.evidence)):
            total = 0.0
            for stimulus in range(self.known):
                kept = self.retention[self.trial - self.stored_on[stimulus, level]]
                total += self.similarity[row, stimulus] * self.strength[stimulus, level] * kept
            self.evidence[level], least = total, min(least, total)
            self.familiarity += total
        chances = self.choose() if least + self.background > FAINT else self.forecast_in_logs(cues)
        self.trial += 1
        return chances

    def forecast_in_logs(self, cues: np.ndarray) -> np.ndarray:
        for level in range(len(self.evidence)):
            total = -math.inf
            for stimulus in range(self.known):
                if self.strength[stimulus, level] > 0:
                    weight = math.log(self.strength[stimulus, level])
                    weight -= self.decay * (self.trial - self.stored_on[stimulus, level])
                    total = log_add(total, weight + self.log_similarity(cues, self.stimuli[stimulus]))
            self.evidence[level] = total
        return self.choose_from_logs()

    def update(self, cues: np.ndarray, outcome: int) -> None:
        kept = self.retention[self.trial - self.stored_on[self.shown, outcome]]
        self.strength[self.shown, outcome] = self.strength[self.shown, outcome] * kept + 1
        self.stored_on[self.shown, outcome] = self.trial
        self.known = max(self.known, self.shown + 1)
