"""The franchise's parameters as its samplers see them, and draws from its prior."""

import math
from typing import NamedTuple

import numpy as np

from thali.model.protocol import Arrays


class FranchiseSpec(NamedTuple):
    alpha: float
    beta: float
    epsilon: float
    lam: float
    theta: float

    @property
    def off_log(self) -> float:
        return math.log1p(-self.epsilon)

    @property
    def off_gain(self) -> float:
        return math.log1p(-self.lam)

    def draw_features(self, labels: np.ndarray, pixels: int, rng: np.random.Generator) -> Arrays:
        """`owners` is (features, objects), `ties` is each feature's image, and `images` is (images, pixels)."""
        from thali.model.features.shared.ibp_prior import ONE_PARAMETER

        owners = np.zeros((0, len(labels)), np.uint8)
        for category in np.unique(labels):
            members = np.eye(len(labels), dtype=np.uint8)[labels == category]
            owners = np.vstack([owners, ONE_PARAMETER.draw(self.alpha, len(members), rng) @ members])
        ties, count = np.zeros(len(owners), np.int64), 0
        for f in range(len(ties)):
            seat = rng.random() * (f + self.beta)
            ties[f], count = (ties[int(seat)], count) if seat < f else (count, count + 1)
        return {"owners": owners, "ties": ties, "images": (rng.random((count, pixels)) < self.theta).astype(np.uint8)}

    def draw_objects(self, draw: Arrays, rng: np.random.Generator) -> np.ndarray:
        cover = draw["owners"].T.astype(int) @ draw["images"][draw["ties"]]
        return (rng.random(cover.shape) >= np.exp(self.off_log + cover * self.off_gain)).astype(np.uint8)
