"""The prior on a feature's image, and how an image is drawn given its field.

With no coupling the pixels are independent, and `propose_image` is the exact conditional. With it, pixels are drawn in
reading order, each given those before it and messages of belief propagation from those after. The chance of the draw
is known either way, so a move can correct for it.
"""

import math

import numpy as np

from thali.model.features.general.likelihood import gather_field
from thali.model.features.general.reductions import log_product
from thali.model.features.general.state import GeneralState, add_to_cover, remove_from_cover
from thali.model.features.shared.bits import fill
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import chance, uniform

FROM_LEFT, FROM_ABOVE, FROM_RIGHT, FROM_BELOW = range(4)
SUREST = 100.0  # a proposal's log odds are cut off here, which keeps their products finite


@inlined
def log_odds_on(state: GeneralState) -> float:
    return math.log(state.scalars.theta / (1 - state.scalars.theta))


@inlined
def _count_equal(first: np.ndarray, second: np.ndarray) -> int:
    equal = 0
    for d in range(len(first)):
        equal += first[d] == second[d]
    return equal


@kernel
def log_image(state: GeneralState, k: int) -> float:
    """log P(y) = Σ log Bernoulli(y_p; θ) + coupling × equal pairs − the log normaliser."""
    s = state.scalars
    image, width, n_on, equal = state.images[k], state.width, 0, 0
    for d in range(len(image)):
        n_on += image[d]
    if state.coupling:
        size = state.height * width
        equal = _count_equal(image[: size - 1], image[1:]) + _count_equal(image[: size - width], image[width:])
        for row in range(1, state.height):
            equal -= image[row * width - 1] == image[row * width]
    return n_on * log_odds_on(state) + s.n_pixels * math.log1p(-s.theta) + state.coupling * equal - state.log_normaliser


@kernel
def redraw_image(state: GeneralState, stream: np.ndarray, k: int) -> None:
    """Gibbs, a pixel at a time."""
    remove_from_cover(state, k)
    gather_field(state, state.likelihood, k)
    image, field, prior, width = state.images[k], state.field, log_odds_on(state), state.width
    coupled = state.height * width if state.coupling else 0
    for d in range(state.scalars.n_pixels):
        pull = 0.0
        if d < coupled:
            column = d % width
            pull += image[d - 1] - 0.5 if column > 0 else 0.0
            pull += image[d + 1] - 0.5 if column + 1 < width else 0.0
            pull += image[d - width] - 0.5 if d >= width else 0.0
            pull += image[d + width] - 0.5 if d + width < coupled else 0.0
        image[d] = chance(stream, prior + field[d] + 2 * state.coupling * pull)
    add_to_cover(state, k)


@kernel
def _field_to_odds(state: GeneralState) -> None:
    field, prior, last, odds = state.field, log_odds_on(state), np.nan, 0.0
    for d in range(state.scalars.n_pixels):
        if field[d] != last:  # neighbours often have the same field
            last = field[d]
            odds = math.exp(min(max(prior + last, -SUREST), SUREST))
        field[d] = odds


@inlined
def _send(state: GeneralState, d: int, to: int, arriving: int, bond: float) -> None:
    """The odds that pixel d, heeding all its neighbours but `to`, gives that neighbour."""
    messages = state.messages
    odds = state.field[d] * messages[arriving ^ 1, d] * messages[arriving ^ 3, d] * messages[arriving, d]
    messages[arriving, to] = (odds * bond + 1) / (odds + bond)


@inlined
def _send_along(state: GeneralState, first: int, bond: float) -> None:
    """Both ways along the row that starts at this pixel."""
    last = first + state.width - 1
    for i in range(state.width - 1):
        _send(state, first + i, first + i + 1, FROM_LEFT, bond)
        _send(state, last - i, last - i - 1, FROM_RIGHT, bond)


@kernel
def _propagate(state: GeneralState, bond: float) -> None:
    """Row by row. Straight passes would be faster, but fade before they have carried a few pixels' news far."""
    height, width = state.height, state.width
    for side in range(4):
        fill(state.messages[side], 1.0)
    for row in range(height):
        _send_along(state, row * width, bond)
        for d in range(row * width, (row + 1) * width if row + 1 < height else 0):
            _send(state, d, d + width, FROM_ABOVE, bond)
    for row in range(height - 1, 0, -1):
        for d in range(row * width, (row + 1) * width):
            _send(state, d, d - width, FROM_BELOW, bond)
        _send_along(state, (row - 1) * width, bond)


@kernel
def propose_image(state: GeneralState, stream: np.ndarray, table: np.ndarray, k: int, replay: bool) -> float:
    """Draw the image of feature k, which is out of the cover, or keep it if `replay`. Returns log P(y) − log q(y)."""
    gather_field(state, table, k)
    _field_to_odds(state)
    image, field, width, bond = state.images[k], state.field, state.width, math.exp(state.coupling)
    coupled = state.height * width if state.coupling else 0
    if coupled:
        _propagate(state, bond)
        right, below = state.messages[FROM_RIGHT], state.messages[FROM_BELOW]
        for d in range(coupled):
            field[d] *= right[d] * below[d]
    for first in range(0, state.scalars.n_pixels, width):
        last = min(first + width, state.scalars.n_pixels)
        odds, row, pulls = field[first:last], image[first:last], (1 / bond, bond) if first < coupled else (1.0, 1.0)
        above, pull = image[max(first - width, 0) :], 1.0
        for i in range(len(odds) if 0 < first < coupled else 0):
            odds[i] *= bond if above[i] else pulls[0]
        for i in range(len(odds)):
            odds[i] *= pull
            if not replay:
                row[i] = uniform(stream) * (1 + odds[i]) < odds[i]
            pull = pulls[1] if row[i] else pulls[0]
    for d in range(state.scalars.n_pixels):
        field[d] = (field[d] if image[d] else 1.0) / (1 + field[d])
    return log_image(state, k) - log_product(field[: state.scalars.n_pixels])


@kernel
def log_gain(state: GeneralState, table: np.ndarray, k: int) -> float:
    """What the owners of feature k, which is out of the cover, would gain from it."""
    gather_field(state, table, k)
    image, field, total = state.images[k], state.field, 0.0
    for d in range(len(image)):
        total += image[d] * field[d]
    return total


@kernel
def log_evidence(state: GeneralState, stream: np.ndarray, table: np.ndarray, k: int) -> float:
    """log E[exp(log_gain)] under the prior: exact with no coupling, else an estimate. Overwrites the image."""
    log_ratio = propose_image(state, stream, table, k, False)
    return log_ratio + log_gain(state, table, k)
