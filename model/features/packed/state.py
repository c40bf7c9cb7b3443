"""The working state of the packed engine, and the changes that keep its parts in step.

The noisy-OR likelihood of a pixel depends only on whether it is on and on its cover, the number of placed features that
have it. For pixels that are off it is linear in the cover, so one total per object is enough. For pixels that are on,
the cover is held in bit planes: plane c has the pixels that are on and covered at least c times. A missing pixel is
neither on nor off.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thali.model.features.packed.shifts import (
    TURN,
    Torus,
    double_into,
    invert,
    make_torus,
    shift_into,
    turn_into,
)
from thali.model.features.shared.bits import ONE, copy_into, count_outside, fill, lowest_on, overlap, pack
from thali.model.features.shared.capacity import CapacityExceeded, GrowingState
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.scalars import make_scalars
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.jit.decorators import inlined, kernel

LARGEST_BLOCK = 8  # the most features whose images are ever summed out together


class PackedState(NamedTuple):
    scalars: Any  # a record of SCALARS
    torus: Torus
    log_sizes: np.ndarray  # (objects + 1,): see IBPPrior
    log_odds: np.ndarray  # (objects + 1,): of owning a feature at one given shift, by how many other objects own it
    on_log: np.ndarray  # (levels,): log P(on | cover c)
    # The objects.
    complete: bool  # whether no pixel is missing
    not_off: np.ndarray  # (objects, words): the pixels that are on or missing
    doubled_not_off: np.ndarray  # (objects, 2 words + 2), where there are shifts
    planes: np.ndarray  # (levels, objects, words); plane 0 is the data
    depth: np.ndarray  # (objects,): the highest plane that is not empty
    off_cover: np.ndarray  # (objects,): the total cover of pixels that are off
    # The features. Slots from n_features on are spare.
    placement: np.ndarray  # (capacity, objects): a shift, or NOT_OWNED
    n_owners: np.ndarray  # (capacity,)
    images: np.ndarray  # (capacity, words)
    n_on: np.ndarray  # (capacity,): pixels that are on in each image
    doubled: np.ndarray  # (capacity, turns, 2 words + 2): each image after each turn, where there are shifts
    listed: np.ndarray  # (capacity, 1 + pixels): how many pixels that move are on in each image, and then which
    # Scratch.
    placed: np.ndarray  # (words,): see `shift_image`
    found: np.ndarray  # (shifts,): see `score_placements`
    scores: np.ndarray  # (shifts,)
    spare: np.ndarray  # (2 words + 2,)
    slices: np.ndarray  # (64,): counts for 64 shifts, a binary digit to a word


def _empty_state(spec: NoisyOrSpec, pixels: Pixels, capacity: int) -> PackedState:
    n_objects, n_pixels = pixels.values.shape
    torus, not_off, complete = (
        make_torus(pixels.shape, n_pixels, spec.transformations),
        pack(pixels.values),
        pixels.complete,
    )
    words, shifts, turns = not_off.shape[1], len(torus.parts), len(torus.turn_products)
    planes, moving = np.zeros((capacity + 2, n_objects, words), np.uint64), int(shifts > 1)
    planes[0] = not_off if complete else pack(pixels.values == 1)
    return PackedState(
        scalars=make_scalars(n_objects, n_pixels, spec.ibp_prior),
        torus=torus,
        log_sizes=spec.ibp_prior.log_sizes(n_objects),
        log_odds=_log_odds(spec, n_objects) - np.log(shifts),
        on_log=np.zeros(capacity + 2),
        complete=complete,
        not_off=not_off,
        doubled_not_off=_doubled(pixels, 2 * words + 2) if moving else np.zeros((n_objects, 0), np.uint64),
        planes=planes,
        depth=np.zeros(n_objects, np.int64),
        off_cover=np.zeros(n_objects, np.int64),
        placement=np.full((capacity, n_objects), NOT_OWNED, np.int32),
        n_owners=np.zeros(capacity, np.int64),
        images=np.zeros((capacity, words), np.uint64),
        n_on=np.zeros(capacity, np.int64),
        doubled=np.zeros((capacity, moving * turns, 2 * words + 2), np.uint64),
        listed=np.zeros((capacity, 1 + moving * n_pixels), np.uint32),
        placed=np.zeros(words, np.uint64),
        found=np.zeros(shifts, np.int64),
        scores=np.zeros(shifts),
        spare=np.zeros(2 * words + 2, np.uint64),
        slices=np.zeros(64, np.uint64),
    )


def _log_odds(spec: NoisyOrSpec, n_objects: int) -> np.ndarray:
    return np.pad(np.log(spec.ibp_prior.odds_of_owning(np.arange(1, n_objects), n_objects - 1)), 1)


def _doubled(pixels: Pixels, words: int) -> np.ndarray:
    twice = pack(np.tile(pixels.values[:, : pixels.shape[0] * pixels.shape[1]], 2))
    return np.pad(twice, ((0, 0), (0, words - twice.shape[1])))


def growing_state(spec: NoisyOrSpec, pixels: Pixels) -> GrowingState:
    return GrowingState(partial(_empty_state, spec, pixels))


@inlined
def count_shifts(state: PackedState) -> int:
    return len(state.scores)


@inlined
def has_shifts(state: PackedState) -> bool:
    return count_shifts(state) > 1


@kernel
def shift_image(state: PackedState, k: int, r: int) -> None:
    """Fill state.placed with the image of feature k at shift r."""
    if r == 0:
        copy_into(state.placed, state.images[k])
    else:
        shift_into(state.torus, state.placed, state.doubled[k, state.torus.parts[r, TURN]], state.images[k], r)


@kernel
def pull_into(state: PackedState, out: np.ndarray, image: np.ndarray, r: int) -> None:
    """An object's pixels as a feature placed at r sees them."""
    torus, back = state.torus, invert(state.torus, r)
    turn_into(torus, out, image, torus.parts[back, TURN])
    if r:
        double_into(torus, state.spare, out)
        shift_into(torus, out, state.spare, out, back)


@kernel
def cover(state: PackedState, n: int, k: int, r: int) -> None:
    """Add feature k, at shift r, to the cover of object n."""
    shift_image(state, k, r)
    image = state.placed
    for c in range(state.depth[n], -1, -1):
        lower, upper = state.planes[c, n], state.planes[c + 1, n]
        for w in range(len(image)):
            upper[w] |= lower[w] & image[w]
    if overlap(state.planes[state.depth[n] + 1, n], image):
        state.depth[n] += 1
    state.off_cover[n] += count_outside(image, state.not_off[n])


@kernel
def uncover(state: PackedState, n: int, k: int, r: int) -> None:
    shift_image(state, k, r)
    image = state.placed
    for c in range(1, state.depth[n] + 1):
        lower, upper = state.planes[c, n], state.planes[c + 1, n]
        for w in range(len(image)):
            lower[w] = lower[w] & ~image[w] | upper[w]
    top = state.planes[state.depth[n], n]
    if state.depth[n] and not overlap(top, top):
        state.depth[n] -= 1
    state.off_cover[n] -= count_outside(image, state.not_off[n])


@kernel
def place(state: PackedState, n: int, k: int, r: int) -> None:
    """Set where object n has feature k, or that it hasn't."""
    if state.placement[k, n] != NOT_OWNED:
        uncover(state, n, k, state.placement[k, n])
        state.n_owners[k] -= 1
    state.placement[k, n] = r
    if r != NOT_OWNED:
        cover(state, n, k, r)
        state.n_owners[k] += 1


@kernel
def remove_from_cover(state: PackedState, k: int) -> None:
    """Take feature k out of every cover, leaving its placements, so that its image may change."""
    for n in range(state.scalars.n_objects):
        if state.placement[k, n] != NOT_OWNED:
            uncover(state, n, k, state.placement[k, n])


@kernel
def add_to_cover(state: PackedState, k: int) -> None:
    """Undo `remove_from_cover`."""
    for n in range(state.scalars.n_objects):
        if state.placement[k, n] != NOT_OWNED:
            cover(state, n, k, state.placement[k, n])


@kernel
def index_image(state: PackedState, k: int) -> None:
    """Call after writing images[k]."""
    image, torus, listed, count = state.images[k], state.torus, state.listed[k], 0
    state.n_on[k] = overlap(image, image)
    if not has_shifts(state):
        return
    for turn in range(state.doubled.shape[1]):
        turn_into(torus, state.placed, image, turn)
        double_into(torus, state.doubled[k, turn], state.placed)
    for w in range(len(image)):
        word = image[w] & torus.unwrapped[0, w]
        while word:
            count += 1
            listed[count] = 64 * w + lowest_on(word)
            word &= word - ONE
    listed[0] = count


@kernel
def blank_slot(state: PackedState, k: int) -> None:
    """Ready slot k for a feature with no owners and a blank image."""
    if k + LARGEST_BLOCK >= len(state.n_on):
        raise CapacityExceeded
    fill(state.placement[k], NOT_OWNED)
    fill(state.images[k], 0)
    state.n_owners[k] = 0


@kernel
def drop_unowned(state: PackedState) -> None:
    """Remove the features that no object owns. The others may change places."""
    for k in range(state.scalars.n_features - 1, -1, -1):
        if state.n_owners[k] == 0:
            state.scalars.n_features -= 1
            last = state.scalars.n_features
            if k < last:
                state.n_owners[k] = state.n_owners[last]
                copy_into(state.placement[k], state.placement[last])
                copy_into(state.images[k], state.images[last])
                index_image(state, k)
