"""A chain's estimate of the log evidence, by annealed importance sampling in both directions (Grosse et al. 2015).

From a draw of the posterior, the likelihood's power β falls step by step to 0, and then rises to 1 again. Each way
multiplies up the ratios of one step's target to the next. The way up can only understate the log evidence on average,
and the way down can only overstate it. The estimate is half way between, and the gap bounds what haste has cost.

Shorter rounds come first, and only place the steps: closely where the log likelihood varies, or differs between the
two ways. It does so most where features melt away and form again.
"""

import numpy as np

from thali.model.inference.kernel import Kernel
from thali.model.protocol import Arrays

FLAT = 1e-12  # the β that stands for 0, since a kernel takes a temperature
SHARES = (0.05, 0.05, 0.1, 0.2, 0.6)  # of the passes, for each round
STRETCHES, FEWEST_STEPS = 40, 2  # a round's steps are shared equally among the stretches of log β
KEPT = 0.2  # the share of the steps that stay where they were


def _anneal(kernel: Kernel, draw: Arrays, betas: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
    """The last draw, and each step's log ratio. Their sum estimates the last target's mass over the first one's."""
    ratios = np.empty(len(betas) - 1)
    for step in range(len(ratios)):
        draw = kernel.repeat(draw, 1 / betas[step], 1, rng)[0]
        before, after = kernel.log_tempered(draw, betas[step : step + 2])
        ratios[step] = after - before
    return draw, ratios


def _respace(knots: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """New ends for the stretches, from the log likelihoods that both ways met, as (ways, stretches, steps)."""
    lengths = np.nan_to_num(slopes.std((0, 2)) * -np.diff(np.exp(knots)), posinf=0) + FLAT
    shares = (1 - KEPT) * lengths / lengths.sum() + KEPT / STRETCHES
    return np.interp(np.linspace(0, 1, len(knots)), np.append(0, shares.cumsum()), knots)


def estimate_evidence(kernel: Kernel, draw: Arrays, passes: int, rng: np.random.Generator) -> dict[str, float]:
    knots = np.append(np.linspace(0, np.log(FLAT) / 2, STRETCHES), np.log(FLAT))
    for share in SHARES:
        steps = max(round(share * passes / 2 / STRETCHES), FEWEST_STEPS)
        betas = np.exp(np.interp(np.arange(STRETCHES * steps + 1) / steps, np.arange(len(knots)), knots))
        melted, down = _anneal(kernel, kernel.reseeded(draw, rng), betas, rng)
        up = _anneal(kernel, melted, betas[::-1], rng)[1]
        knots = _respace(knots, (np.array([down, -up[::-1]]) / np.diff(betas)).reshape(2, STRETCHES, steps))
    return {"log_evidence": (up.sum() - down.sum()) / 2, "log_evidence_gap": -down.sum() - up.sum()}
