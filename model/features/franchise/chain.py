"""The franchise as a kernel for the Markov chain runner. A draw has `owners`, `ties` and `images`."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from thali.model.features.franchise.spec import FranchiseSpec
from thali.model.features.franchise.state import FREE, FranchiseState
from thali.model.features.franchise.sweep import ALL_UPDATES, sweep
from thali.model.features.shared.edit_chain import EditChain
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.subsets import Hints, hints_from
from thali.model.protocol import Arrays, Features
from thali.model.settings import Inference


def _padded(rows: np.ndarray, slots: int, blank: int = 0) -> np.ndarray:
    padded = np.full((slots, *rows.shape[1:]), blank, rows.dtype)
    padded[: len(rows)] = rows
    return padded


class FranchiseChain(EditChain):
    model = "ibf"
    updates = ALL_UPDATES

    def __init__(self, spec: FranchiseSpec, pixels: Pixels, labels: np.ndarray, inference: Inference) -> None:
        super().__init__(inference)
        self.spec, self.shape, self.labels = spec, pixels.shape, labels.astype(np.int64)
        self.data, self.sizes = np.ascontiguousarray(pixels.values.T, np.uint8), np.bincount(self.labels)

    @cached_property
    def _first_alike(self) -> np.ndarray:
        _, firsts, which = np.unique(self.data, axis=0, return_index=True, return_inverse=True)
        return firsts[which.ravel()]

    @cached_property
    def _hints(self) -> Hints:
        return hints_from(self.data.T > 0)

    def first(self, rng: np.random.Generator | None) -> Arrays:
        if rng is not None:
            return self.spec.draw_features(self.labels, len(self.data), rng)
        owners, images = (np.zeros((0, size), np.uint8) for size in (len(self.labels), len(self.data)))
        return {"owners": owners, "ties": np.zeros(0, np.int64), "images": images}

    def step(
        self, draw: Arrays, temperature: float, gibbs: bool, edits: np.ndarray, stream: np.ndarray
    ) -> tuple[Arrays, np.ndarray]:
        spec, slots = self.spec, len(draw["ties"]) + len(self.labels) + 2 * len(self.sizes) * len(edits) + 2
        owners = _padded(draw["owners"], slots)
        state = FranchiseState(
            alpha=spec.alpha,
            beta=spec.beta,
            theta=spec.theta,
            inverse_temperature=1 / temperature,
            off_log=spec.off_log,
            off_gain=spec.off_gain,
            on_log=np.log(-np.expm1(spec.off_log + np.arange(slots + 1) * spec.off_gain)),
            data=self.data,
            first_alike=self._first_alike,
            labels=self.labels,
            sizes=self.sizes,
            owners=owners,
            categories=self.labels[owners.argmax(1)],
            ties=_padded(draw["ties"], slots, FREE),
            images=_padded(draw["images"], slots),
            uses=np.bincount(draw["ties"], minlength=slots),
            cover=np.zeros(self.data.shape, np.int32),
        )
        log_joint, accepted = sweep(state, self._hints, stream, self.updates * gibbs, edits)
        tied, used = state.ties != FREE, state.uses > 0
        after = {"owners": owners[tied], "ties": used.cumsum()[state.ties[tied]] - 1, "images": state.images[used]}
        log_likelihood = np.where(
            self.data, state.on_log[state.cover], spec.off_log + state.cover * spec.off_gain
        ).sum()
        return {**after, "log_joint": np.array(log_joint), "log_likelihood": np.array(log_likelihood)}, accepted

    def log_likelihood(self, draw: Arrays) -> float:
        return float(draw["log_likelihood"])

    def seconds_per_pass(self, draw: Arrays) -> float:
        return 1e-4 + 5e-9 * self.data.size * (len(draw["ties"]) + 20)

    def measure(self, draw: Arrays) -> Mapping[str, float]:
        """`n_features` counts images, as `features` shows them. `n_uses` counts every category's features."""
        return {"n_features": len(draw["images"]), "n_uses": len(draw["ties"]), "log_joint": float(draw["log_joint"])}

    def features(self, draw: Arrays) -> Features:
        """One for each image, with the owners of all the features tied to it. The most widely owned come first."""
        owners = (draw["ties"] == np.arange(len(draw["images"]))[:, None]) @ draw["owners"].astype(bool)
        order = np.argsort(-owners.sum(1), kind="stable")
        return Features(owners[order].astype(np.uint8), draw["images"][order].reshape(-1, *self.shape))
