"""The linear-Gaussian IBP as a kernel for the Markov chain runner, and its predictions. A draw is just `owners`."""

from functools import cached_property

import numpy as np

from thali.model.features.gaussian.posterior import GaussianSpec, ImagePosterior
from thali.model.features.gaussian.predict import MOST_ENUMERATED, log_predictive
from thali.model.features.gaussian.sweep import sweep
from thali.model.features.shared.edit_chain import EditChain
from thali.model.features.shared.ibp_prior import ONE_PARAMETER
from thali.model.features.shared.subsets import Hints, hints_from
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays, Features
from thali.model.settings import Inference

PERTURBATIONS, SETTLING_SWEEPS = 24, 4


def _fewer_coordinates(rows: np.ndarray) -> np.ndarray:
    """Rows with the same lengths and angles, and no more columns than there are rows."""
    return np.ascontiguousarray(np.transpose(np.linalg.qr(rows.T, mode="r")) if rows.shape[1] > len(rows) else rows)


def _posterior_images(rows: np.ndarray, owners: np.ndarray, spec: GaussianSpec) -> tuple[np.ndarray, np.ndarray]:
    """S and the mean, as `posterior` defines them."""
    owners = owners.astype(float)
    covariance = np.linalg.inv(owners @ owners.T + spec.noise / spec.prior * np.eye(len(owners)))
    return covariance, covariance @ (owners @ rows)


class GaussianChain(EditChain):
    model = "linear_gaussian"

    def __init__(self, spec: GaussianSpec, rows: np.ndarray, shape: tuple[int, int], inference: Inference) -> None:
        super().__init__(inference)
        self.spec, self.rows, self.shape = spec, rows, shape

    @cached_property
    def _coordinates(self) -> np.ndarray:
        return _fewer_coordinates(self.rows)

    @cached_property
    def _hints(self) -> Hints:
        """The objects in which a pixel is far from 0 for that pixel, on its usual side."""
        signed = self.rows * np.where(self.rows.mean(0) < 0, -1, 1)
        return hints_from(signed > (np.quantile(signed, 0.9, axis=0) + signed.mean(0)) / 3)

    def first(self, rng: np.random.Generator | None) -> Arrays:
        count = len(self.rows)
        return {"owners": np.zeros((0, count)) if rng is None else ONE_PARAMETER.draw(self.spec.alpha, count, rng)}

    def _search(self, rng: np.random.Generator) -> Arrays:
        """Goes on by forcing changes on the best state, and keeping those that pay once they have settled.

        A chain is slow to leave "A or B, less A where only B is wanted", as each way out first loses prior probability.
        """
        best = super()._search(rng)
        for attempt in range(PERTURBATIONS):
            owners = rng.permutation(best["owners"])
            if attempt % 2 and len(owners) > 1:
                owners[0] ^= owners[1 + (owners[1:] & owners[0]).sum(1).argmax()]
            else:
                owners[:1] = 0
            settled = self._anneal({"owners": owners[owners.any(1)]}, rng, np.ones(SETTLING_SWEEPS))
            best = settled if settled["log_joint"] > best["log_joint"] else best
        return best

    def step(
        self, draw: Arrays, temperature: float, gibbs: bool, edits: np.ndarray, stream: np.ndarray
    ) -> tuple[Arrays, np.ndarray]:
        owners = np.array(draw["owners"], np.uint8, order="C")
        owners, log_joint, accepted = sweep(
            self._coordinates, self.spec, self._hints, stream, owners, float(temperature), gibbs, edits
        )
        return {"owners": owners, "log_joint": np.array(log_joint)}, accepted

    def log_tempered(self, draw: Arrays, inverse_temperatures: np.ndarray) -> np.ndarray:
        """log E[P(X | owners, images)^β] over the images, which is what multiplying the noise variance by T targets."""
        spec, owners, x, betas = self.spec, draw["owners"].astype(float), self._coordinates, inverse_temperatures
        spreads, axes = np.linalg.eigh(owners @ owners.T)
        ratios, explained = betas[:, None] * spec.prior / spec.noise, np.square(axes.T @ owners @ x).sum(1)
        squares = np.square(x).sum() - (ratios / (1 + ratios * spreads)) @ explained
        normaliser = betas * len(x) * np.log(2 * np.pi * spec.noise) + np.log1p(ratios * spreads).sum(1)
        return -(spec.pixels * normaliser + betas * squares / spec.noise) / 2

    def seconds_per_pass(self, draw: Arrays) -> float:
        size = len(draw["owners"]) + 2
        return 1e-4 + 3e-8 * len(self.rows) * size * (size + self._coordinates.shape[1])

    def features(self, draw: Arrays) -> Features:
        """The images are posterior means given the owners. The most widely owned come first."""
        owners = draw["owners"][np.argsort(-draw["owners"].sum(1, dtype=int), kind="stable")]
        images = _posterior_images(self.rows[:, : self.shape[0] * self.shape[1]], owners, self.spec)[1]
        return Features(owners, images.reshape(-1, *self.shape))


def predict_items(
    spec: GaussianSpec,
    rows: np.ndarray,
    owners: np.ndarray,
    items: np.ndarray,
    new_features: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """([log density, error], items) under one draw. Missing entries are left out."""
    covariance, mean = _posterior_images(rows, owners, spec)
    counts, size = owners.sum(1, dtype=float), len(owners)
    log_odds = np.log(ONE_PARAMETER.odds_of_owning(counts, len(rows)))
    rate = spec.alpha / (len(rows) + 1) * new_features
    found, stream = [], new_stream(rng)
    for item in items:
        seen = ~np.isnan(item)
        reduced = _fewer_coordinates(np.vstack([mean, item])[:, seen])
        posterior = ImagePosterior(covariance, reduced[:-1], np.zeros(size, np.uint8), reduced[-1], np.zeros(size))
        counted = spec._replace(pixels=int(seen.sum()))
        found.append(log_predictive(posterior, counted, log_odds, rate, size <= MOST_ENUMERATED, stream))
    return np.transpose(found)
