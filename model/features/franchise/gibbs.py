"""The updates of the plain sweep: who owns each feature, features with one owner, each feature's image, and pixels."""

import math

import numpy as np

from thali.model.features.franchise.blocks import collapse, count_copies, draw_images, lay_block
from thali.model.features.franchise.state import FREE, Franchise, add_cover, first_with, log_gain, tie, untie
from thali.model.features.shared.edits import count_on
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, chance, log_add, log_sum, pick, sample, uniform


@allocating
def shuffled(rng: np.ndarray, values: np.ndarray, unwanted: int) -> np.ndarray:
    """The slots with any other value. An order tied to their age would bias the chain."""
    slots, count = np.zeros(len(values), np.int64), 0
    for slot in range(len(values)):
        slots[count] = slot
        count += values[slot] != unwanted
    order = sample(rng, count, count)
    for i in range(count):
        order[i] = slots[order[i]]
    return order


@allocating
def redraw_row(s: Franchise, rng: np.ndarray, n: int) -> None:
    """Object n takes each feature that m others in its category own, with prior m / the category's size."""
    for f in shuffled(rng, s.ties, FREE):
        held = 1 if s.owners[f, n] else 0
        others = count_on(s.owners[f]) - held
        if s.homes[f] == s.labels[n] and others:
            gain, image = 0.0, s.images[s.ties[f]]
            for d in range(len(image)):
                if image[d]:
                    gain += log_gain(s, d, n, held, 1)
            if chance(rng, math.log(others / (s.sizes[s.homes[f]] - others)) + s.power * gain) != held:
                s.owners[f, n] = 1 - held
                add_cover(s, n, s.ties[f], 1 - 2 * held)


@allocating
def _weigh_images(s: Franchise, f: int) -> tuple[np.ndarray, np.ndarray]:
    """For untied feature f: each pixel's gain; and by slot, an image's chance under the CRP times its gain.

    The first free slot stands for a fresh image, which is summed out.
    """
    gains, logs, fresh = np.zeros(len(s.data)), np.zeros(len(s.uses)), first_with(s.uses, 0)
    for n in range(len(s.labels)):
        if s.owners[f, n]:
            for d in range(len(gains)):
                gains[d] += s.power * log_gain(s, d, n, 0, 1)
    log_seats, log_blank, log_ink = math.log(count_on(s.uses) + s.beta), math.log1p(-s.theta), math.log(s.theta)
    for image in range(len(logs)):
        logs[image] = math.log(s.uses[image]) - log_seats if s.uses[image] else -np.inf
        for d in range(len(gains) if s.uses[image] else 0):
            logs[image] += s.images[image, d] * gains[d]
    logs[fresh], log_pixel = math.log(s.beta) - log_seats, 0.0
    for d in range(len(gains)):
        if d == 0 or gains[d] != gains[d - 1]:
            log_pixel = log_add(log_blank, log_ink + gains[d])
        logs[fresh] += log_pixel
    return gains, logs


@kernel
def _choose_image(s: Franchise, rng: np.ndarray, f: int, gains: np.ndarray, logs: np.ndarray) -> None:
    image = pick(rng, logs, log_sum(logs))
    for d in range(0 if s.uses[image] else len(gains)):
        s.images[image, d] = chance(rng, math.log(s.theta / (1 - s.theta)) + gains[d])
    tie(s, f, image)


@allocating
def add_or_drop_single(s: Franchise, rng: np.ndarray, n: int) -> None:
    """Birth or death of a feature that n alone owns, with its choice of image summed out.

    The (j + 1)th is born with probability min(1, α / (category's size × (j + 1)) × its gain).
    """
    singles, count = np.zeros(len(s.ties), np.int64), 0
    for f in range(len(s.ties)):
        if s.owners[f, n] and count_on(s.owners[f]) == 1:
            singles[count] = f
            count += 1
    birth = uniform(rng) < 0.5
    if not (birth or count):
        return
    f = first_with(s.ties, FREE) if birth else singles[below(rng, count)]
    if not birth:
        untie(s, f)
    s.owners[f, n], s.homes[f] = 1, s.labels[n]
    gains, logs = _weigh_images(s, f)
    log_birth = math.log(s.alpha / (s.sizes[s.labels[n]] * (count + birth))) + log_sum(logs)
    if (math.log(uniform(rng)) < (log_birth if birth else -log_birth)) == birth:
        _choose_image(s, rng, f, gains, logs)
    else:
        s.owners[f, n] = 0


@allocating
def adopt_images(s: Franchise, rng: np.ndarray) -> None:
    """Each feature chooses afresh among the images of all categories, and a new one."""
    for f in shuffled(rng, s.ties, FREE):
        untie(s, f)
        gains, logs = _weigh_images(s, f)
        _choose_image(s, rng, f, gains, logs)


@allocating
def redraw_images(s: Franchise, rng: np.ndarray) -> None:
    """An image's pixels depend on every object, of any category, that owns a feature tied to it."""
    order = shuffled(rng, s.uses, 0)
    for i in range(len(order)):
        image = order[i : i + 1]
        copies = count_copies(s, image, 1)
        lay_block(s, image, copies, -1)
        draw_images(s, rng, image, collapse(s, copies)[1])
        lay_block(s, image, copies, 1)
