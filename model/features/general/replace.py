"""The step that most moves take: replace some features by others, which are proposed whole.

Features are a Poisson process. So a list of them has the importance weight

    likelihood × ∏ rate(feature) / q(feature | those before it) × the chance of picking the list for removal,

and a replacement is accepted with the ratio of the new list's weight to the old one's. The ith feature of either list
is owned by the ith of some random objects, the anchors; the features that one given object owns have total rate α.
"""

import math

import numpy as np

from thali.model.features.general.images import propose_image
from thali.model.features.general.likelihood import log_objects, log_sparing, tabulate
from thali.model.features.general.owners import propose_owners
from thali.model.features.general.state import (
    GeneralState,
    add_to_cover,
    drop_unowned,
    remove_from_cover,
    require_capacity,
)
from thali.model.features.shared.bits import fill
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, sample, uniform

ANCHOR_PRIOR_SHARE = 0.5  # an anchor's own best transformation is seldom the one that suits the other owners
RANDOM_CHOICES = 0.1  # how many other objects choose by the prior alone, on average; now and then many do
LOG_SPARED = math.log(0.1)  # a feature that expects more takes each later one to light nine pixels in ten


@allocating
def _weigh(
    state: GeneralState,
    stream: np.ndarray,
    slots: np.ndarray,
    anchors: np.ndarray,
    prior_share: float,
    log_spared: float,
    alone: bool,
    replay: bool,
) -> float:
    """Propose features in these slots, or `replay` those there, and add them to the cover. Returns their log weight.

    Each image is drawn as if every later feature spared a pixel with probability exp(log_spared). Features that the
    anchor owns `alone` are all removed together, and their number is proposed from its prior, which cancels the rate.
    """
    s = state.scalars
    prior_shares, log_weight = np.empty(s.n_objects), 0.0
    fill(prior_shares, prior_share)
    for i in range(len(slots)):
        prior_shares[anchors[i]] = ANCHOR_PRIOR_SHARE
    for i in range(len(slots)):
        log_weight += propose_owners(state, stream, slots[i], anchors[i], prior_shares, alone, replay)
        tabulate(state, state.lookahead, log_spared * (len(slots) - 1 - i), s.n_features + (0 if replay else i))
        log_weight += propose_image(state, stream, state.lookahead, slots[i], replay)
        add_to_cover(state, slots[i])
    if alone:
        return log_weight + log_objects(state, anchors[0], anchors[0] + 1)
    return log_weight + len(slots) * math.log(s.alpha) + log_objects(state, 0, s.n_objects)


@inlined
def _count_owned(state: GeneralState, n: int, features: np.ndarray) -> int:
    total = 0
    for i in range(len(features)):
        total += state.placement[features[i], n] != NOT_OWNED
    return total


@kernel
def _log_picking(state: GeneralState, picked: np.ndarray, rest: np.ndarray, anchors: np.ndarray) -> float:
    """Each anchor in turn picks one of its features that have not been picked yet."""
    total = 0.0
    for i in range(len(picked)):
        total -= math.log(_count_owned(state, anchors[i], rest) + _count_owned(state, anchors[i], picked[i:]))
    return total


@kernel
def _remove_all_from_cover(state: GeneralState, features: np.ndarray) -> None:
    for i in range(len(features)):
        remove_from_cover(state, features[i])


@allocating
def try_replacing(
    state: GeneralState,
    stream: np.ndarray,
    features: np.ndarray,
    n_old: int,
    n_new: int,
    anchors: np.ndarray,
    log_spared: float,
    alone: bool,
) -> bool:
    """`features` lists all of them, with those that may go first."""
    require_capacity(state, n_new)
    old, rest, new = features[:n_old], features[n_old:], np.empty(n_new, np.int64)
    for i in range(n_new):
        new[i] = state.scalars.n_features + i
    prior_share = RANDOM_CHOICES / state.scalars.n_objects if uniform(stream) < 0.8 else 0.3
    _remove_all_from_cover(state, old)
    log_ratio = -_weigh(state, stream, old, anchors, prior_share, log_spared, alone, True)
    _remove_all_from_cover(state, old)
    log_ratio += _weigh(state, stream, new, anchors, prior_share, log_spared, alone, False)
    if not alone:
        log_ratio += _log_picking(state, new, rest, anchors) - _log_picking(state, old, rest, anchors)
    if log_uniform(stream) < log_ratio:
        for k in old:
            state.n_owners[k] = 0
        state.scalars.n_features += n_new
        drop_unowned(state)
        return True
    _remove_all_from_cover(state, new)
    for k in old:
        add_to_cover(state, k)
    return False


@allocating
def replace(state: GeneralState, stream: np.ndarray, n_old: int, n_new: int) -> bool:
    """A birth is (0, 1) and a split (1, several). Each must be tried as often as its reverse.

    The anchors differ, to share out a feature's owners; or they are one object, to share out its pixels.
    """
    order = sample(stream, state.scalars.n_objects, state.scalars.n_objects)
    anchors = np.empty(max(n_old, n_new), np.int64)
    apart = uniform(stream) < 2 / 3
    for i in range(len(anchors)):
        anchors[i] = order[i % len(order) if apart else 0]
    features = sample(stream, state.scalars.n_features, state.scalars.n_features)
    for i in range(n_old):
        left = _count_owned(state, anchors[i], features[i:])
        if not left:
            return False
        j, skipped = i, below(stream, left)
        while state.placement[features[j], anchors[i]] == NOT_OWNED or skipped:
            skipped -= state.placement[features[j], anchors[i]] != NOT_OWNED
            j += 1
        features[i], features[j] = features[j], features[i]
    expects_more = not apart or uniform(stream) < 0.5
    return try_replacing(state, stream, features, n_old, n_new, anchors, LOG_SPARED if expects_more else 0.0, False)


@allocating
def redraw_singletons(state: GeneralState, stream: np.ndarray, n: int) -> None:
    """Replace all the features that object n alone owns by a Poisson number of new ones."""
    features, n_old = sample(stream, state.scalars.n_features, state.scalars.n_features), 0
    for i in range(len(features)):
        if state.n_owners[features[i]] == 1 and state.placement[features[i], n] != NOT_OWNED:
            features[n_old], features[i] = features[i], features[n_old]
            n_old += 1
    n_new, wait = 0, -log_uniform(stream)
    while wait < state.scalars.alpha * state.scalars.singleton_rate:
        n_new, wait = n_new + 1, wait - log_uniform(stream)
    if n_old or n_new:
        anchors = np.empty(max(n_old, n_new), np.int64)
        fill(anchors, n)
        try_replacing(state, stream, features, n_old, n_new, anchors, log_sparing(state), True)
