"""The working state of an Indian buffet model, and the edits that keep its parts in step.

The noisy-OR likelihood of a pixel depends only on whether it is on and on its cover, the number of placed features that
have it. For pixels that are off it is linear in the cover, so one total an object is enough. For pixels that are on,
the cover is held in bit planes: plane c has the pixels that are on and covered at least c times.
"""

from typing import Any, NamedTuple

import numpy as np

from thali.model.features.packed.shifts import Torus, tabulate_shifts
from thali.model.features.shared.bits import copy_into, fill, overlap
from thali.model.features.shared.ibp_prior import Ownership
from thali.model.jit.decorators import inlined, kernel

NOT_OWNED = -1
LARGEST_BLOCK = 8  # the most features whose images are ever summed out together

SCALARS = np.dtype(
    [(name, np.int64) for name in ("n_features", "n_objects", "n_pixels")]
    + [(name, np.float64) for name in ("alpha", "epsilon", "lam", "theta", "beta", "off_log", "off_gain")]
    # For α = 1, `harmonic` is the mean number of features, and `fresh` that of those that one given object alone owns.
    + [(name, np.float64) for name in ("concentration", "discount", "harmonic", "fresh")],
    align=True,
)


class OutOfRoom(Exception):
    """More features are needed than the arrays hold. The caller makes larger ones and does the same work again."""


class Buffet(NamedTuple):
    # A record of SCALARS. beta is 1 / temperature; log P(off | cover c) is off_log + c off_gain.
    s: Any
    log_sizes: np.ndarray  # (objects + 1,): see Ownership
    on_log: np.ndarray  # (levels,): log P(on | cover c)
    planes: np.ndarray  # (levels, objects, words); plane 0 is the data
    depth: np.ndarray  # (objects,): the highest plane that is not empty
    spill: np.ndarray  # (objects,): the total cover of pixels that are off
    placement: np.ndarray  # (room, objects): a shift, or NOT_OWNED
    n_owners: np.ndarray  # (room,)
    images: np.ndarray  # (room, shifts, words): each image under every shift
    ink: np.ndarray  # (room,): pixels that are on in each image
    scores: np.ndarray  # (shifts,): scratch for score_placements


def make_scalars(n_objects: int, pixels: int, ownership: Ownership) -> Any:
    s = np.zeros(1, SCALARS)
    s["n_objects"], s["n_pixels"] = n_objects, pixels
    s["concentration"], s["discount"] = ownership
    s["harmonic"], s["fresh"] = np.exp(ownership.log_sizes(n_objects)).sum(), ownership.fresh(n_objects)
    return s[0]


def empty_buffet(objects: np.ndarray, pixels: int, shifts: int, room: int, ownership: Ownership) -> Buffet:
    n_objects, words = objects.shape
    planes = np.zeros((room + 2, n_objects, words), np.uint64)
    planes[0] = objects
    return Buffet(
        s=make_scalars(n_objects, pixels, ownership),
        log_sizes=ownership.log_sizes(n_objects),
        on_log=np.zeros(room + 2),
        planes=planes,
        depth=np.zeros(n_objects, np.int64),
        spill=np.zeros(n_objects, np.int64),
        placement=np.full((room, n_objects), NOT_OWNED, np.int32),
        n_owners=np.zeros(room, np.int64),
        images=np.zeros((room, shifts, words), np.uint64),
        ink=np.zeros(room, np.int64),
        scores=np.zeros(shifts),
    )


@kernel
def cover(b: Buffet, n: int, k: int, r: int) -> None:
    """Add feature k, at shift r, to the cover of object n."""
    image = b.images[k, r]
    for c in range(b.depth[n], -1, -1):
        lower, upper = b.planes[c, n], b.planes[c + 1, n]
        for w in range(len(image)):
            upper[w] |= lower[w] & image[w]
    if overlap(b.planes[b.depth[n] + 1, n], image):
        b.depth[n] += 1
    b.spill[n] += b.ink[k] - overlap(b.planes[0, n], image)


@kernel
def uncover(b: Buffet, n: int, k: int, r: int) -> None:
    image = b.images[k, r]
    for c in range(1, b.depth[n] + 1):
        lower, upper = b.planes[c, n], b.planes[c + 1, n]
        for w in range(len(image)):
            lower[w] = lower[w] & ~image[w] | upper[w]
    top = b.planes[b.depth[n], n]
    if b.depth[n] and not overlap(top, top):
        b.depth[n] -= 1
    b.spill[n] -= b.ink[k] - overlap(b.planes[0, n], image)


@kernel
def place(b: Buffet, n: int, k: int, r: int) -> None:
    """Set where object n has feature k, or that it hasn't."""
    if b.placement[k, n] != NOT_OWNED:
        uncover(b, n, k, b.placement[k, n])
        b.n_owners[k] -= 1
    b.placement[k, n] = r
    if r != NOT_OWNED:
        cover(b, n, k, r)
        b.n_owners[k] += 1


@kernel
def lift(b: Buffet, k: int) -> None:
    """Take feature k out of every cover, leaving its placements, so that its image may change."""
    for n in range(b.s.n_objects):
        if b.placement[k, n] != NOT_OWNED:
            uncover(b, n, k, b.placement[k, n])


@kernel
def lay(b: Buffet, k: int) -> None:
    """Undo `lift`."""
    for n in range(b.s.n_objects):
        if b.placement[k, n] != NOT_OWNED:
            cover(b, n, k, b.placement[k, n])


@kernel
def index_image(b: Buffet, torus: Torus, k: int) -> None:
    """Call after writing images[k, 0]."""
    b.ink[k] = overlap(b.images[k, 0], b.images[k, 0])
    tabulate_shifts(torus, b.images[k])


@kernel
def blank_slot(b: Buffet, k: int) -> None:
    """Ready slot k for a feature with no owners and no ink. Slots from n_features on are spare."""
    if k + LARGEST_BLOCK >= len(b.ink):
        raise OutOfRoom
    fill(b.placement[k], NOT_OWNED)
    fill(b.images[k, 0], 0)
    b.n_owners[k] = 0


@kernel
def drop_unowned(b: Buffet) -> None:
    """Remove the features that no object owns. The others may change places."""
    for k in range(b.s.n_features - 1, -1, -1):
        if b.n_owners[k] == 0:
            b.s.n_features -= 1
            last = b.s.n_features
            b.n_owners[k], b.ink[k] = b.n_owners[last], b.ink[last]
            copy_into(b.placement[k], b.placement[last])
            for r in range(b.images.shape[1]):
                copy_into(b.images[k, r], b.images[last, r])


@inlined
def has_shifts(b: Buffet) -> bool:
    return len(b.scores) > 1
