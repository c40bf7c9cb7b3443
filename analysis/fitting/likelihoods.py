"""How signals become responses. Every array's last axis runs over settings of the parameters.

A prediction is the chance of each option, (stimuli, options, settings), or for responses on a scale their centre,
(stimuli, settings). With probability `response.lapse`, a response is uniform over all that are allowed instead.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import expit, ndtr, ndtri

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.search import Scale
from thali.analysis.response import Luce

Values = Mapping[str, np.ndarray]  # by the name after `response.`
TINY = 1e-300


def usual_parameters(scale: Scale, questions: Questions) -> dict[str, Bounds | float]:
    """Each response parameter's bounds, or its value where it is not fitted unless the user asks."""
    # Whole items' log probabilities differ by tens of nats, and those of levels by a few.
    sharpness = Bounds(0.001, 10, log=True) if questions.form in ("item", "options") else Bounds(0.05, 20, log=True)
    found: dict[str, Bounds | float]
    if scale.likelihood == "choice":
        found = {"gamma": sharpness}
    elif scale.likelihood == "yes_no":
        slope = Bounds(0.05, 20, log=True) if questions.form == "item" else sharpness
        found = {"slope": slope, "criterion": Bounds(-3, 3)}
    else:
        found = {
            "gamma": 1.0 if questions.has_levels else sharpness,
            "intercept": Bounds(scale.low - scale.span / 2, scale.high),
        }
        found["slope"] = Bounds(0, 2 * scale.span)
        if questions.form == "item":
            found["slope"] = Bounds(
                scale.span / 10, 2 * scale.span * int(np.bincount(questions.conditions).max()), True
            )
        if questions.form == "value":
            found = {"intercept": 0.0, "slope": 1.0}
        least = float(f"{scale.span / (40 if scale.step else 200):.2g}")
        found["noise"] = Bounds(least, float(f"{scale.span:.2g}"), log=True)
    if scale.likelihood == "ordinal":
        found["spacing"] = Bounds(1 / 3, 3, log=True)
    if scale.likelihood != "means":
        found["lapse"] = Bounds(0, 0.5)
    return {f"response.{name}": value for name, value in found.items()}


def option_chances(scale: Scale, signals: np.ndarray, offered: np.ndarray, values: Values) -> np.ndarray:
    """The Luce rule, P^γ / Σ P^γ; or for yes_no, logistic(slope × (evidence − criterion)). Lapses are included."""
    if scale.likelihood == "yes_no":
        odds = values["slope"] * (evidence_for_second(signals) - values["criterion"])
        return (1 - values["lapse"]) * expit(np.stack([-odds, odds], 1)) + values["lapse"] / 2
    uniform = offered / offered.sum(1, keepdims=True)
    luce = Luce.plain(np.broadcast_to(values["gamma"], signals.shape[-1]))
    shares = luce.respond(np.where(offered[..., None], signals, -np.inf).T).T
    return (1 - values["lapse"]) * shares + values["lapse"] * uniform[..., None]


def evidence_for_second(signals: np.ndarray) -> np.ndarray:
    return signals[:, 1] - signals[:, 0] if signals.shape[1] == 2 else signals[:, 0]


def log_chance_of_two(scale: Scale, evidence: np.ndarray, response: np.ndarray, values: Values) -> np.ndarray:
    """What `option_chances` gives for the response, where there are two options."""
    if scale.likelihood == "yes_no":
        evidence = evidence - values["criterion"]
    against = evidence * (1 - 2 * response[:, None]) * values["slope" if scale.likelihood == "yes_no" else "gamma"]
    np.exp(np.maximum(against, -40, out=against), out=against)
    against += 1
    chances = np.divide(1 - values["lapse"], against, out=against)
    chances += values["lapse"] / 2
    return np.log(chances, out=chances)


def log_probability(
    scale: Scale, centre: np.ndarray, response: np.ndarray, se: np.ndarray, values: Values
) -> np.ndarray:
    """Of responses on a scale: a density, or where the scale has steps the normal's mass between two thresholds."""
    if scale.likelihood == "continuous":
        return log_density(scale, centre, response, values)
    response, noise = response[:, None], values["noise"]
    if scale.likelihood == "means":
        variance = se[:, None] ** 2 + noise**2
        return -0.5 * ((response - centre) ** 2 / variance + np.log(2 * np.pi * variance))
    level = _nearest_level(scale, response)
    lower = np.where(level < scale.low + scale.step / 2, -np.inf, _warp(scale, level - scale.step / 2, values))
    upper = np.where(level > scale.high - scale.step / 2, np.inf, _warp(scale, level + scale.step / 2, values))
    lower, upper = (lower - centre) / noise, (upper - centre) / noise
    # Mirrored into the lower tail, where the difference does not cancel.
    mass = ndtr(np.minimum(upper, -lower)) - ndtr(np.minimum(lower, -upper))
    return np.log((1 - values["lapse"]) * mass + (values["lapse"] * uniform_chance(scale) + TINY))


def log_density(scale: Scale, centre: np.ndarray, response: np.ndarray, values: Values) -> np.ndarray:
    exponents = -0.5 * ((response[:, None] - centre) / values["noise"]) ** 2
    log_height = -np.log(values["noise"] * math.sqrt(2 * math.pi))
    if not np.all(values["lapse"]):
        attentive = np.log1p(-values["lapse"]) + log_height + exponents
        return np.logaddexp(attentive, np.log(values["lapse"] * uniform_chance(scale)))
    np.exp(np.maximum(exponents, -600, out=exponents), out=exponents)  # underflow is slow
    return np.log((1 - values["lapse"]) * np.exp(log_height) * exponents + values["lapse"] * uniform_chance(scale))


def uniform_chance(scale: Scale) -> float:
    return 1 / (round(scale.span / scale.step) + 1) if scale.step else 1 / scale.span


def simulate(scale: Scale, predicted: np.ndarray, se: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
    """Responses, from two uniform numbers each: `uniforms` is (2, responses, settings)."""
    if scale.categorical:
        return (uniforms[0][:, None] > predicted.cumsum(1)[:, :-1]).sum(1).astype(float)
    if scale.likelihood == "means":
        return predicted + np.hypot(se[:, None], values["noise"]) * ndtri(uniforms[0])
    attentive = _warp(scale, predicted + values["noise"] * ndtri(uniforms[0]), values, inverse=True)
    guess = scale.low - scale.step / 2 + uniforms[0] * (scale.span + scale.step)
    response = np.where(uniforms[1] < values["lapse"], guess, attentive)
    return _nearest_level(scale, response) if scale.step else response


def _nearest_level(scale: Scale, response: np.ndarray) -> np.ndarray:
    return np.clip(scale.low + scale.step * np.round((response - scale.low) / scale.step), scale.low, scale.high)


def _warp(scale: Scale, threshold: np.ndarray, values: Values, inverse: bool = False) -> np.ndarray:
    """An ordinal threshold at x, from −1 to 1 along the scale, moves to sign(x) |x|^spacing."""
    if scale.likelihood != "ordinal":
        return threshold
    middle, half = (scale.low + scale.high) / 2, scale.span / 2
    x = (threshold - middle) / half
    return middle + half * np.sign(x) * np.abs(x) ** (1 / values["spacing"] if inverse else values["spacing"])
