"""A population whose centre depends on covariates, inside the hierarchical model.

`predictors` gives the design, and `marginal` the posterior of the coefficients and the spreads. With few people that is
far from normal, since the uncertain spread gives a coefficient heavy tails. So it is sampled by importance, starting
from the Laplace approximation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from thali.analysis.fitting.importance import effective, normalised
from thali.analysis.fitting.marginal import Marginal, laplace, on_one_thread
from thali.analysis.fitting.mixture import Mixture, fit_mixture, systematic
from thali.analysis.fitting.predictors import Block, RegressionDesign

DRAWS = 2000  # effective ones
MOST_STAGES, POINTS_A_COMPONENT = 8, 40
TAILS = 3.0
FOR_A_PERSON = 32  # draws of the population, over which a person's weights are averaged


class PopulationDraws(NamedTuple):
    design: RegressionDesign
    marginal: Marginal
    points: np.ndarray  # equally weighted, and in random order
    effective_draws: float

    def coefficients(self, block: Block) -> np.ndarray:
        """(draws, the block's coefficients), for each standard deviation of a number."""
        return self.points[:, : self.marginal.coefficients] @ self.design.prior_factor[block.coefficients].T

    def spread(self, block: Block) -> np.ndarray:
        """(draws,): the standard deviation of z among like people in one condition."""
        log_spreads = self.points[:, self.marginal.coefficients + self.design.strata[block.axes]]
        return np.sqrt(np.exp(2 * log_spreads).mean(1))

    def weights(self, person: int) -> np.ndarray:
        """Of that person's draws."""
        return normalised(self.marginal.log_weights(person, self.points[:FOR_A_PERSON])[0]).mean(0)


@on_one_thread
def regress(
    design: RegressionDesign, draws: Sequence[np.ndarray], rng: np.random.Generator, wanted: int = DRAWS
) -> PopulationDraws:
    """`draws` are each person's z, in the order of the design."""
    marginal = Marginal([z @ design.rotation for z in draws], design.means @ design.prior_factor, design.strata)
    free = _Unbounded(marginal, 1 / np.sqrt(len(draws)))
    mode, covariance = laplace(free.downhill, np.where(free.spreads, 0.3, 0.0), None)
    factor, size = np.linalg.cholesky(covariance), len(mode)
    wide = 1 + TAILS / np.sqrt(len(draws))  # the fewer the people, the heavier the tails
    proposal = Mixture(np.array([0.6, 0.4]), np.zeros((2, size)), np.eye(size) * np.reshape([1, wide], (2, 1, 1)))
    steps, weights = np.empty((0, size)), np.empty(0)
    for _ in range(MOST_STAGES):
        stage = proposal.of_size(wanted)
        new = stage.draw(1, 0, rng)
        own = normalised(free.log_posterior(mode + new @ factor.T) - np.log(stage.density(new)))
        steps, weights = np.vstack([steps, new]), np.concatenate([weights, own * effective(own)])
        if (achieved := weights.sum()) >= wanted:  # each stage weighs as much as its effective draws
            break
        if effective(own) < wanted / 3:
            components = int(np.clip(achieved // (POINTS_A_COMPONENT * size), 1, 4))
            proposal = fit_mixture(steps, weights / achieved, components, rng) if achieved > 3 * size else proposal
    chosen = rng.permutation(systematic(weights, 2 * wanted, rng.random()))
    return PopulationDraws(design, marginal, free.points(mode + steps[chosen] @ factor.T), float(achieved))


class _Unbounded:
    """The posterior with each log τ written as its lower limit + softness × softplus(u / softness)."""

    def __init__(self, marginal: Marginal, softness: float) -> None:
        self._marginal, self._softness = marginal, softness
        self.spreads = np.arange(len(marginal.usual)) >= marginal.coefficients

    def points(self, free: np.ndarray) -> np.ndarray:
        above = self._softness * np.logaddexp(0, free / self._softness)
        return np.where(self.spreads, self._marginal.least + above, free)

    def _log_jacobian(self, free: np.ndarray) -> np.ndarray:
        return log_expit(free[..., self.spreads] / self._softness).sum(-1)

    def log_posterior(self, free: np.ndarray) -> np.ndarray:
        return self._marginal.log_posterior(self.points(free)) + self._log_jacobian(free)

    def downhill(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = self._marginal.downhill(self.points(free))
        rise = np.where(self.spreads, expit(free / self._softness), 1)
        return value - float(self._log_jacobian(free)), slope * rise - (1 - rise) / self._softness
