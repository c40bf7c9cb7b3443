"""The multiplicative prototype model (Minda & Smith 2001), with prototypes that are learned from feedback."""

import math

import numpy as np

from thali.model.baselines.comparing import SimilarityLearner
from thali.model.trials import TrialDesign

FAINT = -500.0  # a log similarity below this is not taken out of logs


class Prototype(SimilarityLearner):
    """A category's similarity is that to the weighted mean of its stimuli so far. Before the first, it has none."""

    inner = ("similarity",)

    def start(self, design: TrialDesign) -> None:
        self.prepare(design)
        self.prototypes = np.full((design.n_levels, design.n_cues), np.nan)
        self.weights = np.zeros((design.n_levels, design.n_cues))  # of the stimuli in each mean
        self.stored_on = np.zeros(design.n_levels, np.int64)
        self.similarity = np.zeros(design.n_levels)

    def forecast(self, cues: np.ndarray) -> np.ndarray:
        self.trial += 1
        least = 0.0
        for level in range(len(self.evidence)):
            own = self.log_similarity(cues, self.prototypes[level]) if self.stored_on[level] else -math.inf
            self.evidence[level], self.similarity[level], least = own, math.exp(own), min(least, own)
        if least < FAINT and self.background < math.exp(FAINT):
            return self.choose_from_logs()
        for level in range(len(self.evidence)):
            self.evidence[level] = self.similarity[level]
        return self.choose()

    def update(self, cues: np.ndarray, outcome: int) -> None:
        kept = math.exp(-self.decay * (self.trial - self.stored_on[outcome])) if self.decay else 1.0
        self.stored_on[outcome] = self.trial
        for cue in range(len(cues)):
            earlier, mean = self.weights[outcome, cue] * kept, self.prototypes[outcome, cue]
            if math.isnan(cues[cue]):
                self.weights[outcome, cue] = earlier
            else:
                self.weights[outcome, cue] = earlier + 1
                self.prototypes[outcome, cue] = mean + (cues[cue] - mean) / (earlier + 1) if earlier else cues[cue]
