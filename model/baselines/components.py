"""Principal and independent components, as normalised densities.

An image is its reconstruction from a few components plus a Gaussian residual. Reconstruction error alone would not be
a probability, since every image in the components' span would score the same. So the components' weights have a
density too: Gaussian for PCA (Tipping & Bishop 1999), and a product of kernel density estimates for ICA.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_between, require_count
from thali.model.encoding import (
    LABEL_BITS,
    flatten,
    image_shape,
    predict_answers,
    require_alike,
    require_columns,
    require_complete,
    require_new,
)
from thali.model.protocol import Arrays, ClosedForm, Features, Model, Posterior, Prediction, Sampler
from thali.model.settings import Inference

MOST_ITERATIONS = 1000
TIED = 1e-9  # components whose sds differ by less than this share of the largest vary equally


def _log_normal(gaps: np.ndarray, sd: np.ndarray) -> np.ndarray:
    return -((gaps / sd) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sd)


def _principal_axes(centred: np.ndarray, most: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Every component's sd, and the axes of those that are kept.

    Among components that vary equally, the SVD's axes are an accident of rounding and of the rows' order. So such a
    group is kept or dropped whole, and its axes and their signs are set by fixed directions.
    """
    _, sds, axes = np.linalg.svd(centred / np.sqrt(len(centred)), full_matrices=False)
    kept, margin = [axes[:0]], TIED * sds[0]
    for group in np.split(np.arange(len(sds)), 1 + np.flatnonzero(-np.diff(sds) > margin)):
        if group[-1] >= most or sds[group[-1]] <= noise + margin:
            break
        directions = np.random.default_rng(0).normal(size=(axes.shape[1], len(group)))
        turn, lengths = np.linalg.qr(axes[group] @ directions)
        kept.append((turn * np.sign(lengths.diagonal())).T @ axes[group])
    return sds, np.vstack(kept)


@dataclass(frozen=True)
class PCA(Model):
    """At most `components` components: those that vary by more than the residual, whose sd is at least `noise`."""

    components: int = 4
    noise: float = 0.1
    label_bits: int = LABEL_BITS

    kinds: ClassVar[tuple[str, ...]] = ("images", "table")
    revision: ClassVar[str] = "2"
    _name: ClassVar[str] = "pca"

    def __post_init__(self) -> None:
        require_count("model.components", self.components, 1)
        require_between("model.noise", self.noise, 0)
        require_count("model.label_bits", self.label_bits, 1)

    def _unmix(self, whitened: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        """The rotation from whitened principal components to sources, and what to report of it."""
        return np.eye(whitened.shape[1]), {}

    def _log_sources(self, sources: np.ndarray, draw: Arrays) -> np.ndarray:
        return _log_normal(sources, np.array(1.0))

    def _draw_sources(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        return rng.normal(size=shape)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """The components have no prior, so standard normal ones stand in."""
        sources = self._draw_sources((shape[0], self.components), rng)
        images = np.tensordot(sources, rng.normal(size=(self.components, *shape[1:])), 1)
        return Objects(images + rng.normal(0, self.noise, shape), tuple(map(str, range(shape[0]))))

    def _solve(self, train: Objects) -> Posterior:
        rows = flatten(train, self.label_bits)
        mean = rows.mean(0)
        sds, axes = _principal_axes(rows - mean, self.components, self.noise)
        count = len(axes)
        sds, left = sds[:count], (sds[count:] ** 2).sum()
        residual_sd = max(self.noise, np.sqrt(left / max(rows.shape[1] - count, 1)))
        whitened = (rows - mean) @ axes.T / sds
        rotation, estimates = self._unmix(whitened)
        images = rotation * sds @ axes
        signs = np.sign(images[np.arange(count), np.abs(images).round(9).argmax(1)])[:, None]
        rotation, images = signs * rotation, signs * images
        sources, shape = whitened @ rotation.T, image_shape(train)
        draw = {"mean": mean, "axes": axes, "sds": sds, "rotation": rotation, "sources": sources}
        pixels = images[:, : shape[0] * shape[1]].reshape(count, *shape)
        features = Features((sources.T.round(9) > 0).astype(np.uint8), pixels)
        return Posterior(
            "exact",
            {"n_features": np.array([count], float)},
            [draw | {"residual_sd": np.array(residual_sd)}],
            best_features=features,
            feature_draws=[features],
            estimates={"residual_sd": residual_sd, **estimates},
        )

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        require_columns(self._name, train, "binary", "continuous")
        require_complete(self._name, train)
        return ClosedForm(lambda: self._solve(train))

    def _log_density(self, draw: Arrays, rows: np.ndarray) -> np.ndarray:
        scores = (rows - draw["mean"]) @ draw["axes"].T
        residuals = rows - draw["mean"] - scores @ draw["axes"]
        sources = scores / draw["sds"] @ draw["rotation"].T
        log_residual = _log_normal(residuals, draw["residual_sd"]).sum(1)
        log_residual -= len(draw["sds"]) * _log_normal(np.array(0.0), draw["residual_sd"])  # it has no part in the span
        return log_residual + self._log_sources(sources, draw).sum(1) - np.log(draw["sds"]).sum()

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        require_alike(train, test)
        require_complete(self._name, test, labels=False)
        require_new(self._name, test)
        if train.categories and (test.labels is None or (test.labels < 0).any()):
            raise SettingError(f"model={self._name} needs a label for every test item, as the training objects have")
        return predict_answers(
            test, self.label_bits, lambda rows, _: Prediction(np.array([self._log_density(one, rows) for one in draws]))
        )


@dataclass(frozen=True)
class ICA(PCA):
    """The principal components, rotated by scikit-learn's FastICA from a fixed start."""

    _name: ClassVar[str] = "ica"

    def _unmix(self, whitened: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        from sklearn.decomposition import FastICA
        from sklearn.exceptions import ConvergenceWarning

        count = whitened.shape[1]
        if count < 2:
            return np.eye(count), {"converged": 1.0}
        # Balanced designs make the principal axes a saddle, from which FastICA would not move.
        start = np.random.default_rng(0).normal(size=(count, count))
        search = FastICA(whiten=False, w_init=start, max_iter=MOST_ITERATIONS, tol=1e-8)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            search.fit(whitened)
        return search.components_, {"converged": float(search.n_iter_ < MOST_ITERATIONS)}

    def _log_sources(self, sources: np.ndarray, draw: Arrays) -> np.ndarray:
        """Gaussian kernels on the training objects' sources, as wide as Scott's rule or the residual noise asks."""
        seen = draw["sources"]
        noise = draw["residual_sd"] * np.linalg.norm(draw["rotation"] / draw["sds"], axis=1)
        kernels = _log_normal(sources[:, None] - seen, np.maximum(len(seen) ** -0.2, noise))
        return np.logaddexp.reduce(kernels, axis=1) - np.log(len(seen))

    def _draw_sources(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        return rng.laplace(0, np.sqrt(0.5), shape)
