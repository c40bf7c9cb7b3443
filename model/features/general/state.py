"""The working state of the general engine, and the edits that keep its parts in step.

The likelihood of a pixel depends only on its value and its cover, so the two are held as one code, which indexes the
likelihood's tables: CODES × cover + value.
"""

from typing import Any, NamedTuple

import numpy as np

from thali.model.features.packed.draws import Population
from thali.model.features.packed.state import NOT_OWNED, OutOfRoom
from thali.model.features.shared.bits import copy_into, fill, is_on, toggle
from thali.model.jit.decorators import inlined, kernel

OFF, ON, UNSEEN, CODES = range(4)


class State(NamedTuple):
    s: Any  # a record of buffet.SCALARS
    log_sizes: np.ndarray  # (objects + 1,): see Ownership
    # The transformations.
    sources: np.ndarray  # (transformations, pixels): see Transformations.sources
    bounds: np.ndarray  # (types + 1,)
    log_types: np.ndarray  # (types,)
    # The image prior.
    height: int
    width: int
    coupling: float
    log_normaliser: float
    # The likelihood.
    codes: np.ndarray  # (objects, pixels)
    plain: np.ndarray  # a table of the likelihood: see noise.tabulate
    ahead: np.ndarray  # another, for proposals that allow for features still to come
    # The features. Slots from n_features on are spare.
    types: np.ndarray  # (room,)
    placement: np.ndarray  # (room, objects): a transformation, or NOT_OWNED
    n_owners: np.ndarray  # (room,)
    images: np.ndarray  # (room, pixels + 1); the last pixel is the source of those that have none, and always off
    # Scratch.
    log_priors: np.ndarray  # (transformations + 1,): of the options that an object has for one feature
    scores: np.ndarray  # (transformations + 1,): their gains in log likelihood
    gains: np.ndarray  # (pixels,)
    field: np.ndarray  # (pixels + 1,): what each pixel of one image would gain by being on
    soft: np.ndarray  # (pixels,): the chance that each pixel of one image is on
    messages: np.ndarray  # (4, pixels)


@kernel
def add_cover(b: State, n: int, k: int, r: int, times: int) -> None:
    codes, image, sources, step = b.codes[n], b.images[k], b.sources[r], CODES * times
    for d in range(len(codes)):
        codes[d] += step * image[sources[d]]


@kernel
def place(b: State, n: int, k: int, r: int) -> None:
    """Set how object n has feature k, or that it hasn't."""
    if b.placement[k, n] != NOT_OWNED:
        add_cover(b, n, k, b.placement[k, n], -1)
        b.n_owners[k] -= 1
    b.placement[k, n] = r
    if r != NOT_OWNED:
        add_cover(b, n, k, r, 1)
        b.n_owners[k] += 1


@kernel
def _cover_owners(b: State, k: int, times: int) -> None:
    for n in range(b.s.n_objects):
        if b.placement[k, n] != NOT_OWNED:
            add_cover(b, n, k, b.placement[k, n], times)


@inlined
def lift(b: State, k: int) -> None:
    """Take feature k out of every cover, leaving its placements."""
    _cover_owners(b, k, -1)


@inlined
def lay(b: State, k: int) -> None:
    _cover_owners(b, k, 1)


@inlined
def type_of(b: State, r: int) -> int:
    t = 0
    while r >= b.bounds[t + 1]:
        t += 1
    return t


@inlined
def count_transformations(b: State, t: int) -> int:
    return b.bounds[t + 1] - b.bounds[t]


@inlined
def require_room(b: State, count: int) -> None:
    if b.s.n_features + count > len(b.n_owners):
        raise OutOfRoom


@kernel
def drop_unowned(b: State) -> None:
    """Remove the features that have no owners. The others may change places."""
    for k in range(b.s.n_features - 1, -1, -1):
        if b.n_owners[k] == 0:
            b.s.n_features -= 1
            last = b.s.n_features
            b.n_owners[k], b.types[k] = b.n_owners[last], b.types[last]
            copy_into(b.placement[k], b.placement[last])
            copy_into(b.images[k], b.images[last])


@kernel
def load(b: State, draws: Population, p: int) -> None:
    """Make draw p the working state. Objects that it has not seen own nothing."""
    s, values, first = b.s, draws.parameters[p], draws.starts[p]
    s.alpha, s.epsilon, s.lam, s.theta, s.beta = values[0], values[1], values[2], values[3], 1.0
    for k in range(s.n_features):
        lift(b, k)
    s.n_features = draws.starts[p + 1] - first
    require_room(b, 0)
    for k in range(s.n_features):
        fill(b.placement[k], NOT_OWNED)
        b.n_owners[k] = 0
        for d in range(s.n_pixels):
            b.images[k, d] = is_on(draws.images[first + k], d)
        for n in range(draws.placement.shape[1]):
            if draws.placement[first + k, n] != NOT_OWNED:
                place(b, n, k, draws.placement[first + k, n])
                b.types[k] = type_of(b, b.placement[k, n])


@kernel
def save(b: State, draws: Population, p: int) -> None:
    """Write the working state as draw p. Draws are saved in order."""
    s, values, first = b.s, draws.parameters[p], draws.starts[p]
    values[0], values[1], values[2], values[3] = s.alpha, s.epsilon, s.lam, s.theta
    draws.starts[p + 1] = first + s.n_features
    for k in range(s.n_features):
        copy_into(draws.placement[first + k], b.placement[k])
        fill(draws.images[first + k], 0)
        for d in range(s.n_pixels):
            if b.images[k, d]:
                toggle(draws.images[first + k], d)
