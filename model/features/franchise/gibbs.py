"""The updates of the plain sweep: who owns each feature, features with one owner, each feature's image, and pixels."""

import math

import numpy as np

from thali.model.features.franchise.collapsed import add_block_to_cover, collapse, count_copies, draw_images
from thali.model.features.franchise.state import FREE, FranchiseState, cover_object, first_with, log_gain, tie, untie
from thali.model.features.shared.counting import count_on
from thali.model.features.shared.ibp_prior import one_parameter_odds
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, chance, log_add, log_sum, pick, sample, uniform


@allocating
def shuffled(stream: np.ndarray, values: np.ndarray, unwanted: int) -> np.ndarray:
    """The slots with any other value. An order tied to their age would bias the chain."""
    slots, count = np.zeros(len(values), np.int64), 0
    for slot in range(len(values)):
        slots[count] = slot
        count += values[slot] != unwanted
    order = sample(stream, count, count)
    for i in range(count):
        order[i] = slots[order[i]]
    return order


@allocating
def redraw_row(state: FranchiseState, stream: np.ndarray, n: int) -> None:
    """Object n takes each feature that m others in its category own, with prior m / the category's size."""
    for f in shuffled(stream, state.ties, FREE):
        held = 1 if state.owners[f, n] else 0
        others = count_on(state.owners[f]) - held
        if state.categories[f] == state.labels[n] and others:
            gain, image = 0.0, state.images[state.ties[f]]
            for d in range(len(image)):
                if image[d]:
                    gain += log_gain(state, d, n, held, 1)
            log_odds = math.log(one_parameter_odds(others, state.sizes[state.categories[f]] - 1))
            if chance(stream, log_odds + state.inverse_temperature * gain) != held:
                state.owners[f, n] = 1 - held
                cover_object(state, n, state.ties[f], 1 - 2 * held)


@allocating
def _weigh_images(state: FranchiseState, f: int) -> tuple[np.ndarray, np.ndarray]:
    """For untied feature f: each pixel's gain; and by slot, an image's chance under the CRP times its gain.

    The first free slot stands for a fresh image, which is summed out.
    """
    gains, logs, fresh = np.zeros(len(state.data)), np.zeros(len(state.uses)), first_with(state.uses, 0)
    for n in range(len(state.labels)):
        if state.owners[f, n]:
            for d in range(len(gains)):
                gains[d] += state.inverse_temperature * log_gain(state, d, n, 0, 1)
    log_seats = math.log(count_on(state.uses) + state.beta)
    log_blank = math.log1p(-state.theta)
    log_on = math.log(state.theta)
    for image in range(len(logs)):
        logs[image] = math.log(state.uses[image]) - log_seats if state.uses[image] else -np.inf
        for d in range(len(gains) if state.uses[image] else 0):
            logs[image] += state.images[image, d] * gains[d]
    logs[fresh], log_pixel = math.log(state.beta) - log_seats, 0.0
    for d in range(len(gains)):
        if d == 0 or gains[d] != gains[d - 1]:
            log_pixel = log_add(log_blank, log_on + gains[d])
        logs[fresh] += log_pixel
    return gains, logs


@kernel
def _choose_image(state: FranchiseState, stream: np.ndarray, f: int, gains: np.ndarray, logs: np.ndarray) -> None:
    image = pick(stream, logs, log_sum(logs))
    for d in range(0 if state.uses[image] else len(gains)):
        state.images[image, d] = chance(stream, math.log(state.theta / (1 - state.theta)) + gains[d])
    tie(state, f, image)


@allocating
def add_or_drop_singleton(state: FranchiseState, stream: np.ndarray, n: int) -> None:
    """Birth or death of a feature that n alone owns, with its choice of image summed out.

    The (j + 1)th is born with probability min(1, α / (category's size × (j + 1)) × its gain).
    """
    singletons, count = np.zeros(len(state.ties), np.int64), 0
    for f in range(len(state.ties)):
        if state.owners[f, n] and count_on(state.owners[f]) == 1:
            singletons[count] = f
            count += 1
    birth = uniform(stream) < 0.5
    if not (birth or count):
        return
    f = first_with(state.ties, FREE) if birth else singletons[below(stream, count)]
    if not birth:
        untie(state, f)
    state.owners[f, n], state.categories[f] = 1, state.labels[n]
    gains, logs = _weigh_images(state, f)
    log_birth = math.log(state.alpha / (state.sizes[state.labels[n]] * (count + birth))) + log_sum(logs)
    if (log_uniform(stream) < (log_birth if birth else -log_birth)) == birth:
        _choose_image(state, stream, f, gains, logs)
    else:
        state.owners[f, n] = 0


@allocating
def redraw_ties(state: FranchiseState, stream: np.ndarray) -> None:
    """Each feature chooses afresh among the images of all categories, and a new one."""
    for f in shuffled(stream, state.ties, FREE):
        untie(state, f)
        gains, logs = _weigh_images(state, f)
        _choose_image(state, stream, f, gains, logs)


@allocating
def redraw_images(state: FranchiseState, stream: np.ndarray) -> None:
    """An image's pixels depend on every object, of any category, that owns a feature tied to it."""
    order = shuffled(stream, state.uses, 0)
    for i in range(len(order)):
        image = order[i : i + 1]
        copies = count_copies(state, image, 1)
        add_block_to_cover(state, image, copies, -1)
        draw_images(state, stream, image, collapse(state, copies)[1])
        add_block_to_cover(state, image, copies, 1)
