"""Gaussian-process regression under several kernels, each weighted by its evidence.

With K the covariance of the training outputs, noise included, and K = LLᵀ (Rasmussen & Williams 2006, Algorithm 2.1):
log P(y) = −½ |L⁻¹y|² − Σ log L_ii − (n / 2) log 2π. A new output is normal with mean (L⁻¹k)ᵀ L⁻¹y and variance
k(x, x) − |L⁻¹k|² + noise², where k holds its covariances with the training points.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from thali.core.validate import SettingError, require_count_within, require_text, require_weights, require_within
from thali.model.functions.covariances import Covariance, CovarianceParameters, covariance
from thali.model.functions.grammar import HIGHEST_DEGREE, parse_kernels
from thali.model.functions.points import Points
from thali.model.protocol import Model

# A share of each point's own variance is added to its noise, so that rounding cannot make K singular.
JITTER = 1e-12


class Regression(NamedTuple):
    x: np.ndarray
    factors: np.ndarray  # (kernels, points, points): L
    whitened: np.ndarray  # (kernels, points): L⁻¹y
    log_weights: np.ndarray  # (kernels,): their posterior
    log_evidence: float


def _solve(factors: np.ndarray, right: np.ndarray) -> np.ndarray:
    from scipy.linalg import solve_triangular

    if not factors.shape[1]:
        return right
    pairs = zip(factors, right, strict=True)
    return np.array([solve_triangular(factor, side, lower=True, check_finite=False) for factor, side in pairs])


@dataclass(frozen=True)
class KernelModel(Model):
    """y = f(x) + Normal(0, noise²), where f is a Gaussian process with covariance amplitude² × one of the kernels."""

    kernel: str = "se"
    kernel_weights: Sequence[float] | None = None  # the prior over the alternatives; equal by default
    length_scale: float = 1.0
    period: float = 1.0
    degree: int = 2
    amplitude: float = 1.0
    noise: float = 0.1
    standardize: bool = True

    kinds: ClassVar[tuple[str, ...]] = ("function", "table")

    def __post_init__(self) -> None:
        require_text("model.kernel", self.kernel, "linear+se")
        for name in ("length_scale", "period", "amplitude", "noise"):
            require_within(f"model.{name}", getattr(self, name), 1e-12, 1e12)
        require_count_within("model.degree", self.degree, 1, HIGHEST_DEGREE)
        require_weights("model.kernel_weights", self.kernel_weights, len(self.kernels), f"kernel of {self.kernel}")

    @property
    def kernels(self) -> dict[str, Covariance]:
        return parse_kernels(self.kernel)

    @cached_property
    def log_kernel_prior(self) -> np.ndarray:
        logs = np.log(np.array(self.kernel_weights or [1] * len(self.kernels), float))
        return logs - np.logaddexp.reduce(logs)

    def _between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        parameters = CovarianceParameters(self.length_scale, self.period, self.degree)
        with np.errstate(over="ignore", invalid="ignore"):
            found = self.amplitude**2 * np.array([covariance(each, a, b, parameters) for each in self.kernels.values()])
        if not np.isfinite(found).all():
            raise SettingError(f"model.kernel={self.kernel} overflows on these inputs; lower its degree or standardize")
        return found

    def output_variances(self, x: np.ndarray) -> np.ndarray:
        """(kernels, points), noise included."""
        return self._between(x, x) * (1 + JITTER) + self.noise**2

    def output_covariances(self, x: np.ndarray) -> np.ndarray:
        """K for each kernel: (kernels, points, points)."""
        matrices, diagonal = self._between(x[:, None], x), np.arange(len(x))
        matrices[:, diagonal, diagonal] = matrices[:, diagonal, diagonal] * (1 + JITTER) + self.noise**2
        return matrices

    def regress(self, points: Points) -> Regression:
        x, y = points.observed()
        factors = np.linalg.cholesky(self.output_covariances(x))
        whitened = _solve(factors, np.broadcast_to(y, factors.shape[:2]))
        terms = 0.5 * whitened**2 + np.log(factors.diagonal(axis1=1, axis2=2)) + 0.5 * np.log(2 * np.pi)
        log_joints = self.log_kernel_prior - terms.sum(1)
        log_evidence = float(np.logaddexp.reduce(log_joints))
        return Regression(x, factors, whitened, log_joints - log_evidence, log_evidence)

    def moments(self, regression: Regression, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of a new output at each x, under each kernel: (kernels, points) twice."""
        projected = _solve(regression.factors, self._between(regression.x[:, None], x))
        means = np.einsum("knm,kn->km", projected, regression.whitened)
        return means, np.maximum(self.output_variances(x) - np.square(projected).sum(1), self.noise**2)

    def draw_outputs(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.choice(len(self.kernels), p=np.exp(self.log_kernel_prior))
        return np.linalg.cholesky(self.output_covariances(x)[chosen]) @ rng.standard_normal(len(x))

    def require_capacity(self, points: Points, most_entries: int) -> None:
        count, inputs = points.x.shape
        most = int(np.sqrt(most_entries / max(len(self.kernels), inputs)))
        if count > most:
            raise SettingError(
                f"model: {count} points are too many; with {len(self.kernels)} kernels and {inputs} inputs "
                f"the limit is {most}"
            )
