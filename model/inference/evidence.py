"""A chain's estimate of the log evidence, by annealed importance sampling in both directions (Grosse et al. 2015).

From a draw of the posterior, the likelihood's power β falls step by step to 0, and then rises to 1 again. Each way
multiplies up the ratios of one step's target to the next. The way up can only understate the log evidence on average,
and the way down can only overstate it. The estimate is half way between, and the gap bounds what haste has cost.
"""

import numpy as np

from thali.model.inference.kernel import Kernel
from thali.model.protocol import Arrays

FLAT = 1e-12  # the β that stands for 0, since a kernel takes a temperature
SCOUTING_PASSES = 6
STEP_RANGE = (0.005, 0.2)  # of a scouting step, as a share of β
NEGLIGIBLE = 0.01  # nats of tempered likelihood


def _scout(kernel: Kernel, draw: Arrays, rng: np.random.Generator) -> np.ndarray:
    """Falling values of β, spaced so that the log ratio of neighbouring targets has a spread of about 1."""
    betas, slopes = [1.0], [0.0]
    while betas[-1] > FLAT:
        beta, slopes = betas[-1], slopes[-1:] if len(betas) > 1 else []
        for _ in range(SCOUTING_PASSES):
            draw = kernel.repeat(draw, 1 / beta, 1, rng)[0]
            own, lower = kernel.log_tempered(draw, beta * np.array([1, 1 - STEP_RANGE[0]]))
            slopes.append((own - lower) / STEP_RANGE[0] / beta)
        step = np.clip(1 / (beta * np.std(slopes) + FLAT), *STEP_RANGE)
        betas.append(max(beta * (1 - step), FLAT) if beta * np.abs(slopes).max() > NEGLIGIBLE else FLAT)
    return np.array(betas)


def _anneal(kernel: Kernel, draw: Arrays, betas: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, float]:
    """The last draw, and the log of an unbiased estimate of the last target's mass over the first one's."""
    log_weight = 0.0
    for step in range(len(betas) - 1):
        draw = kernel.repeat(draw, 1 / betas[step], 1, rng)[0]
        before, after = kernel.log_tempered(draw, betas[step : step + 2])
        log_weight += after - before
    return draw, log_weight


def estimate_evidence(kernel: Kernel, draw: Arrays, passes: int, rng: np.random.Generator) -> dict[str, float]:
    """Half of the passes go each way. Scouting for the steps takes some more."""
    draw = kernel.reseeded(draw, rng)
    scouted = _scout(kernel, kernel.reseeded(draw, rng), rng)
    betas = np.interp(np.linspace(0, len(scouted) - 1, 1 + max(passes // 2, 1)), np.arange(len(scouted)), scouted)
    draw, down = _anneal(kernel, draw, betas, rng)
    up = _anneal(kernel, draw, betas[::-1], rng)[1]
    return {"log_evidence": (up - down) / 2, "log_evidence_gap": -down - up}
