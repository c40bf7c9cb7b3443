"""The working state of the general engine, and the changes that keep its parts in step.

The likelihood of a pixel depends only on its value and its cover, so the two are held as one code, which indexes the
likelihood's tables: CODES × cover + value.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from thali.model.features.shared.bits import copy_into
from thali.model.features.shared.capacity import CapacityExceeded, GrowingState
from thali.model.features.shared.contiguity import log_normaliser
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.pixels import MISSING, Pixels
from thali.model.features.shared.scalars import make_scalars
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.jit.decorators import inlined, kernel

OFF, ON, UNOBSERVED, CODES = range(4)
REMEMBERED = 61  # logarithms, since the pixels of an image have few different means


class GeneralState(NamedTuple):
    scalars: Any  # a record of SCALARS
    log_sizes: np.ndarray  # (objects + 1,): see IBPPrior
    # The transformations.
    sources: np.ndarray  # (transformations, pixels): see Transformations.sources
    bounds: np.ndarray  # (types + 1,)
    log_types: np.ndarray  # (types,)
    canvases: np.ndarray  # (warps, rows, columns): see Transformations.canvases
    windows: np.ndarray  # (shifts, 2)
    copies: np.ndarray  # (warps,): how many places read each pixel that is read, on average
    # The image prior.
    height: int
    width: int
    coupling: float
    log_normaliser: float
    # The likelihood.
    codes: np.ndarray  # (objects, pixels)
    likelihood: np.ndarray  # a table of the likelihood: see likelihood.tabulate
    lookahead: np.ndarray  # another, for proposals that allow for features still to come
    # The features. Slots from n_features on are spare.
    types: np.ndarray  # (capacity,)
    placement: np.ndarray  # (capacity, objects): a transformation, or NOT_OWNED
    n_owners: np.ndarray  # (capacity,)
    images: np.ndarray  # (capacity, pixels + 1); the last pixel is the source of those that have none, and always off
    # Scratch.
    log_priors: np.ndarray  # (transformations + 1,): of the options that an object has for one feature
    scores: np.ndarray  # (transformations + 1,): their gains in log likelihood
    gains: np.ndarray  # (pixels,)
    field: np.ndarray  # (pixels + 1,): what each pixel of one image would gain by being on
    pixel_means: np.ndarray  # (pixels,): the chance that each pixel of one image is on
    messages: np.ndarray  # (4, pixels)
    painted: np.ndarray  # (rows, columns): a value for each place on a canvas
    column_sums: np.ndarray  # (columns,)
    totals: np.ndarray  # (shifts down, shifts across): by window
    remembered: np.ndarray  # (2, REMEMBERED)


def encode(values: np.ndarray) -> np.ndarray:
    """The codes of pixels that nothing covers."""
    return np.ascontiguousarray(np.where(values == MISSING, UNOBSERVED, values), np.uint32)


def _empty_state(spec: NoisyOrSpec, pixels: Pixels, sources: np.ndarray, capacity: int) -> GeneralState:
    (n_objects, n_pixels), ibp_prior = pixels.values.shape, spec.ibp_prior
    canvases, windows = spec.transformations.canvases(pixels.shape, sources)
    read = [np.bincount(own[own < n_pixels]) for own in sources[:: len(windows)]]
    return GeneralState(
        scalars=make_scalars(n_objects, n_pixels, ibp_prior),
        log_sizes=ibp_prior.log_sizes(n_objects),
        sources=sources,
        bounds=spec.transformations.bounds(pixels.shape),
        log_types=np.log(spec.transformations.type_chances),
        canvases=canvases,
        windows=windows,
        copies=np.array([max(own.sum(), 1) / max((own > 0).sum(), 1) for own in read]),
        height=int(pixels.shape[0]),
        width=int(pixels.shape[1]),
        coupling=float(spec.coupling),
        log_normaliser=float(log_normaliser(pixels.shape, spec.values[-1], spec.coupling)),
        codes=encode(pixels.values),
        likelihood=np.zeros((3, CODES * (capacity + 2))),
        lookahead=np.zeros((3, CODES * (capacity + 2))),
        types=np.zeros(capacity, np.int64),
        placement=np.full((capacity, n_objects), NOT_OWNED, np.int32),
        n_owners=np.zeros(capacity, np.int64),
        images=np.zeros((capacity, n_pixels + 1), np.uint8),
        log_priors=np.zeros(len(sources) + 1),
        scores=np.zeros(len(sources) + 1),
        gains=np.zeros(n_pixels),
        field=np.zeros(n_pixels + 1),
        pixel_means=np.zeros(n_pixels),
        messages=np.zeros((4, n_pixels)),
        painted=np.zeros(canvases.shape[1:]),
        column_sums=np.zeros(canvases.shape[2]),
        totals=np.zeros(windows.max(0) + 1),
        remembered=np.zeros((2, REMEMBERED)),
    )


def growing_state(spec: NoisyOrSpec, pixels: Pixels) -> GrowingState:
    count, n_pixels = int(spec.transformations.bounds(pixels.shape)[-1]), pixels.values.shape[1]
    sources = spec.transformations.sources(pixels.shape, n_pixels, np.arange(count))
    return GrowingState(partial(_empty_state, spec, pixels, sources))


@kernel
def cover_object(state: GeneralState, n: int, k: int, r: int, times: int) -> None:
    codes, image, sources, step = state.codes[n], state.images[k], state.sources[r], CODES * times
    for d in range(len(codes)):
        codes[d] += step * image[sources[d]]


@kernel
def place(state: GeneralState, n: int, k: int, r: int) -> None:
    """Set how object n has feature k, or that it hasn't."""
    if state.placement[k, n] != NOT_OWNED:
        cover_object(state, n, k, state.placement[k, n], -1)
        state.n_owners[k] -= 1
    state.placement[k, n] = r
    if r != NOT_OWNED:
        cover_object(state, n, k, r, 1)
        state.n_owners[k] += 1


@kernel
def _cover_owners(state: GeneralState, k: int, times: int) -> None:
    for n in range(state.scalars.n_objects):
        if state.placement[k, n] != NOT_OWNED:
            cover_object(state, n, k, state.placement[k, n], times)


@inlined
def remove_from_cover(state: GeneralState, k: int) -> None:
    """Take feature k out of every cover, leaving its placements."""
    _cover_owners(state, k, -1)


@inlined
def add_to_cover(state: GeneralState, k: int) -> None:
    _cover_owners(state, k, 1)


@inlined
def type_of(state: GeneralState, r: int) -> int:
    t = 0
    while r >= state.bounds[t + 1]:
        t += 1
    return t


@inlined
def count_transformations(state: GeneralState, t: int) -> int:
    return state.bounds[t + 1] - state.bounds[t]


@inlined
def require_capacity(state: GeneralState, count: int) -> None:
    if state.scalars.n_features + count > len(state.n_owners):
        raise CapacityExceeded


@kernel
def drop_unowned(state: GeneralState) -> None:
    """Remove the features that have no owners. The others may change places."""
    for k in range(state.scalars.n_features - 1, -1, -1):
        if state.n_owners[k] == 0:
            state.scalars.n_features -= 1
            last = state.scalars.n_features
            state.n_owners[k], state.types[k] = state.n_owners[last], state.types[last]
            copy_into(state.placement[k], state.placement[last])
            copy_into(state.images[k], state.images[last])
