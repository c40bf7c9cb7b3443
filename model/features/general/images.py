"""The prior on a feature's image, and how an image is drawn given its field.

With no coupling the pixels are independent, and `propose_image` is the exact conditional. With it, pixels are drawn in
reading order, each given those before it and messages of belief propagation from those after. The chance of the draw
is known either way, so a move can correct for it.
"""

import math

import numpy as np

from thali.model.features.general.noise import gather_field
from thali.model.features.general.state import State, lay, lift
from thali.model.features.shared.bits import fill
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import chance, uniform

FROM_LEFT, FROM_ABOVE, FROM_RIGHT, FROM_BELOW = range(4)
SUREST = 100.0  # a proposal's log odds are cut off here, which keeps their products finite


@inlined
def log_odds_on(b: State) -> float:
    return math.log(b.s.theta / (1 - b.s.theta))


@kernel
def log_image(b: State, k: int) -> float:
    """log P(y) = Σ log Bernoulli(y_p; θ) + coupling × equal pairs − the log normaliser."""
    image, width, ink, equal = b.images[k], b.width, 0, 0
    for d in range(len(image)):
        ink += image[d]
    for row in range(b.height if b.coupling else 0):
        for d in range(row * width, (row + 1) * width):
            equal += (d > row * width and image[d] == image[d - 1]) + (row > 0 and image[d] == image[d - width])
    return ink * log_odds_on(b) + b.s.n_pixels * math.log1p(-b.s.theta) + b.coupling * equal - b.log_normaliser


@kernel
def redraw_image(b: State, rng: np.ndarray, k: int) -> None:
    """Gibbs, a pixel at a time."""
    lift(b, k)
    gather_field(b, b.plain, k)
    image, field, prior, width = b.images[k], b.field, log_odds_on(b), b.width
    coupled = b.height * width if b.coupling else 0
    for d in range(b.s.n_pixels):
        pull = 0.0
        if d < coupled:
            column = d % width
            pull += image[d - 1] - 0.5 if column > 0 else 0.0
            pull += image[d + 1] - 0.5 if column + 1 < width else 0.0
            pull += image[d - width] - 0.5 if d >= width else 0.0
            pull += image[d + width] - 0.5 if d + width < coupled else 0.0
        image[d] = chance(rng, prior + field[d] + 2 * b.coupling * pull)
    lay(b, k)


@kernel
def _field_to_odds(b: State) -> None:
    field, prior, last, odds = b.field, log_odds_on(b), np.nan, 0.0
    for d in range(b.s.n_pixels):
        if field[d] != last:  # neighbours often have the same field
            last = field[d]
            odds = math.exp(min(max(prior + last, -SUREST), SUREST))
        field[d] = odds


@inlined
def _send(b: State, d: int, to: int, arriving: int, bond: float) -> None:
    """The odds that pixel d, heeding all its neighbours but `to`, gives that neighbour."""
    heard = b.messages
    odds = b.field[d] * heard[arriving ^ 1, d] * heard[arriving ^ 3, d] * heard[arriving, d]
    heard[arriving, to] = (odds * bond + 1) / (odds + bond)


@inlined
def _send_along(b: State, first: int, bond: float) -> None:
    """Both ways along the row that starts at this pixel."""
    last = first + b.width - 1
    for i in range(b.width - 1):
        _send(b, first + i, first + i + 1, FROM_LEFT, bond)
        _send(b, last - i, last - i - 1, FROM_RIGHT, bond)


@kernel
def _propagate(b: State, bond: float) -> None:
    height, width = b.height, b.width
    for side in range(4):
        fill(b.messages[side], 1.0)
    for row in range(height):
        _send_along(b, row * width, bond)
        for d in range(row * width, (row + 1) * width if row + 1 < height else 0):
            _send(b, d, d + width, FROM_ABOVE, bond)
    for row in range(height - 1, 0, -1):
        for d in range(row * width, (row + 1) * width):
            _send(b, d, d - width, FROM_BELOW, bond)
        _send_along(b, (row - 1) * width, bond)


@kernel
def propose_image(b: State, rng: np.ndarray, table: np.ndarray, k: int, follow: bool) -> float:
    """Draw the image of feature k, which is lifted, or keep it if `follow`. Returns log P(y) − log q(y)."""
    gather_field(b, table, k)
    _field_to_odds(b)
    image, field, width, bond = b.images[k], b.field, b.width, math.exp(b.coupling)
    coupled = b.height * width if b.coupling else 0
    if coupled:
        _propagate(b, bond)
    log_q, q = 0.0, 1.0
    for d in range(b.s.n_pixels):
        odds = field[d]
        if d < coupled:
            odds *= b.messages[FROM_RIGHT, d] * b.messages[FROM_BELOW, d]
            if d % width:
                odds *= bond if image[d - 1] else 1 / bond
            if d >= width:
                odds *= bond if image[d - width] else 1 / bond
        if not follow:
            image[d] = uniform(rng) * (1 + odds) < odds
        q *= (odds if image[d] else 1.0) / (1 + odds)
        if q < 1e-200:
            log_q, q = log_q + math.log(q), 1.0
    return log_image(b, k) - log_q - math.log(q)


@kernel
def log_gain(b: State, table: np.ndarray, k: int) -> float:
    """What the owners of feature k, which is lifted, would gain from it."""
    gather_field(b, table, k)
    image, field, total = b.images[k], b.field, 0.0
    for d in range(len(image)):
        total += image[d] * field[d]
    return total


@kernel
def log_evidence(b: State, rng: np.ndarray, table: np.ndarray, k: int) -> float:
    """log E[exp(log_gain)] under the prior: exact with no coupling, else an estimate. Overwrites the image."""
    log_ratio = propose_image(b, rng, table, k, False)
    return log_ratio + log_gain(b, table, k)
