"""The working state of the packed engine, and the changes that keep its parts in step.

The noisy-OR likelihood of a pixel depends only on whether it is on and on its cover, the number of placed features that
have it. For pixels that are off it is linear in the cover, so one total per object is enough. For pixels that are on,
the cover is held in bit planes: plane c has the pixels that are on and covered at least c times.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thali.model.features.packed.shifts import Torus, tabulate_shifts
from thali.model.features.shared.bits import copy_into, fill, overlap, pack
from thali.model.features.shared.capacity import CapacityExceeded, GrowingState
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.ibp_prior import IBPPrior
from thali.model.features.shared.scalars import make_scalars
from thali.model.jit.decorators import inlined, kernel

LARGEST_BLOCK = 8  # the most features whose images are ever summed out together


class PackedState(NamedTuple):
    scalars: Any  # a record of SCALARS
    log_sizes: np.ndarray  # (objects + 1,): see IBPPrior
    on_log: np.ndarray  # (levels,): log P(on | cover c)
    planes: np.ndarray  # (levels, objects, words); plane 0 is the data
    depth: np.ndarray  # (objects,): the highest plane that is not empty
    off_cover: np.ndarray  # (objects,): the total cover of pixels that are off
    placement: np.ndarray  # (capacity, objects): a shift, or NOT_OWNED
    n_owners: np.ndarray  # (capacity,)
    images: np.ndarray  # (capacity, shifts, words): each image under every shift
    n_on: np.ndarray  # (capacity,): pixels that are on in each image
    scores: np.ndarray  # (shifts,): scratch for score_placements


def _empty_state(objects: np.ndarray, pixels: int, shifts: int, ibp_prior: IBPPrior, capacity: int) -> PackedState:
    n_objects, words = objects.shape
    planes = np.zeros((capacity + 2, n_objects, words), np.uint64)
    planes[0] = objects
    return PackedState(
        scalars=make_scalars(n_objects, pixels, ibp_prior),
        log_sizes=ibp_prior.log_sizes(n_objects),
        on_log=np.zeros(capacity + 2),
        planes=planes,
        depth=np.zeros(n_objects, np.int64),
        off_cover=np.zeros(n_objects, np.int64),
        placement=np.full((capacity, n_objects), NOT_OWNED, np.int32),
        n_owners=np.zeros(capacity, np.int64),
        images=np.zeros((capacity, shifts, words), np.uint64),
        n_on=np.zeros(capacity, np.int64),
        scores=np.zeros(shifts),
    )


def growing_state(objects: np.ndarray, torus: Torus, ibp_prior: IBPPrior) -> GrowingState:
    """For objects of shape (objects, pixels)."""
    return GrowingState(partial(_empty_state, pack(objects), objects.shape[1], torus.down * torus.across, ibp_prior))


@kernel
def cover(state: PackedState, n: int, k: int, r: int) -> None:
    """Add feature k, at shift r, to the cover of object n."""
    image = state.images[k, r]
    for c in range(state.depth[n], -1, -1):
        lower, upper = state.planes[c, n], state.planes[c + 1, n]
        for w in range(len(image)):
            upper[w] |= lower[w] & image[w]
    if overlap(state.planes[state.depth[n] + 1, n], image):
        state.depth[n] += 1
    state.off_cover[n] += state.n_on[k] - overlap(state.planes[0, n], image)


@kernel
def uncover(state: PackedState, n: int, k: int, r: int) -> None:
    image = state.images[k, r]
    for c in range(1, state.depth[n] + 1):
        lower, upper = state.planes[c, n], state.planes[c + 1, n]
        for w in range(len(image)):
            lower[w] = lower[w] & ~image[w] | upper[w]
    top = state.planes[state.depth[n], n]
    if state.depth[n] and not overlap(top, top):
        state.depth[n] -= 1
    state.off_cover[n] -= state.n_on[k] - overlap(state.planes[0, n], image)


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
def index_image(state: PackedState, torus: Torus, k: int) -> None:
    """Call after writing images[k, 0]."""
    state.n_on[k] = overlap(state.images[k, 0], state.images[k, 0])
    tabulate_shifts(torus, state.images[k])


@kernel
def blank_slot(state: PackedState, k: int) -> None:
    """Ready slot k for a feature with no owners and a blank image. Slots from n_features on are spare."""
    if k + LARGEST_BLOCK >= len(state.n_on):
        raise CapacityExceeded
    fill(state.placement[k], NOT_OWNED)
    fill(state.images[k, 0], 0)
    state.n_owners[k] = 0


@kernel
def drop_unowned(state: PackedState) -> None:
    """Remove the features that no object owns. The others may change places."""
    for k in range(state.scalars.n_features - 1, -1, -1):
        if state.n_owners[k] == 0:
            state.scalars.n_features -= 1
            last = state.scalars.n_features
            state.n_owners[k], state.n_on[k] = state.n_owners[last], state.n_on[last]
            copy_into(state.placement[k], state.placement[last])
            for r in range(state.images.shape[1]):
                copy_into(state.images[k, r], state.images[last, r])


@inlined
def has_shifts(state: PackedState) -> bool:
    return len(state.scores) > 1
