"""Metropolis-Hastings moves that trade some features for others, which are proposed whole.

Features are a Poisson process. So a list of them has the importance weight

    likelihood × ∏ rate(feature) / q(feature | those before it) × the chance of picking the list for removal,

and a trade is accepted with the ratio of the new list's weight to the old one's. The ith feature of either list is
owned by the ith of some random objects, the anchors; the features that one given object owns have total rate α.
"""

import math

import numpy as np

from thali.model.features.general.growth import propose_owners
from thali.model.features.general.images import propose_image
from thali.model.features.general.noise import log_objects, log_sparing, tabulate
from thali.model.features.general.state import State, drop_unowned, lay, lift, require_room
from thali.model.features.packed.state import NOT_OWNED
from thali.model.features.shared.bits import fill
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, sample, uniform

ANCHOR_DOUBT = 0.5  # an anchor's own best transformation is seldom the one that suits the other owners
SLIPS = 0.1  # how many other objects choose blindly, on average; now and then many do
LOG_SHY = math.log(0.1)  # a shy feature expects each later one to light nine pixels in ten


@allocating
def _weigh(
    b: State,
    rng: np.ndarray,
    slots: np.ndarray,
    anchors: np.ndarray,
    doubt: float,
    log_spared: float,
    alone: bool,
    follow: bool,
) -> float:
    """Propose features in these slots, or keep the lifted ones there, and lay them. Returns their log weight.

    Each image is drawn as if every later feature spared a pixel with probability exp(log_spared). Features that the
    anchor owns `alone` are all removed together, and their number is proposed from its prior, which cancels the rate.
    """
    doubts, log_weight = np.empty(b.s.n_objects), 0.0
    fill(doubts, doubt)
    for i in range(len(slots)):
        doubts[anchors[i]] = ANCHOR_DOUBT
    for i in range(len(slots)):
        log_weight += propose_owners(b, rng, slots[i], anchors[i], doubts, alone, follow)
        tabulate(b, b.ahead, log_spared * (len(slots) - 1 - i), b.s.n_features + (0 if follow else i))
        log_weight += propose_image(b, rng, b.ahead, slots[i], follow)
        lay(b, slots[i])
    if alone:
        return log_weight + log_objects(b, anchors[0], anchors[0] + 1)
    return log_weight + len(slots) * math.log(b.s.alpha) + log_objects(b, 0, b.s.n_objects)


@inlined
def _count_owned(b: State, n: int, features: np.ndarray) -> int:
    total = 0
    for i in range(len(features)):
        total += b.placement[features[i], n] != NOT_OWNED
    return total


@kernel
def _log_picking(b: State, picked: np.ndarray, rest: np.ndarray, anchors: np.ndarray) -> float:
    """Each anchor in turn picks one of its features that have not been picked yet."""
    total = 0.0
    for i in range(len(picked)):
        total -= math.log(_count_owned(b, anchors[i], rest) + _count_owned(b, anchors[i], picked[i:]))
    return total


@kernel
def _lift_all(b: State, features: np.ndarray) -> None:
    for i in range(len(features)):
        lift(b, features[i])


@allocating
def _trade(
    b: State,
    rng: np.ndarray,
    features: np.ndarray,
    n_old: int,
    n_new: int,
    anchors: np.ndarray,
    log_spared: float,
    alone: bool,
) -> bool:
    """`features` lists all of them, with those that may go first."""
    require_room(b, n_new)
    old, rest, new = features[:n_old], features[n_old:], np.empty(n_new, np.int64)
    for i in range(n_new):
        new[i] = b.s.n_features + i
    doubt = SLIPS / b.s.n_objects if uniform(rng) < 0.8 else 0.3
    _lift_all(b, old)
    log_ratio = -_weigh(b, rng, old, anchors, doubt, log_spared, alone, True)
    _lift_all(b, old)
    log_ratio += _weigh(b, rng, new, anchors, doubt, log_spared, alone, False)
    if not alone:
        log_ratio += _log_picking(b, new, rest, anchors) - _log_picking(b, old, rest, anchors)
    if math.log(uniform(rng)) < log_ratio:
        for k in old:
            b.n_owners[k] = 0
        b.s.n_features += n_new
        drop_unowned(b)
        return True
    _lift_all(b, new)
    for k in old:
        lay(b, k)
    return False


@allocating
def replace(b: State, rng: np.ndarray, n_old: int, n_new: int) -> bool:
    """A birth is (0, 1) and a split (1, several). Each must be tried as often as its reverse.

    The anchors differ, to share out a feature's owners; or they are one object, to share out its pixels.
    """
    order, anchors = sample(rng, b.s.n_objects, b.s.n_objects), np.empty(max(n_old, n_new), np.int64)
    apart = uniform(rng) < 2 / 3
    for i in range(len(anchors)):
        anchors[i] = order[i % len(order) if apart else 0]
    features = sample(rng, b.s.n_features, b.s.n_features)
    for i in range(n_old):
        left = _count_owned(b, anchors[i], features[i:])
        if not left:
            return False
        j, skipped = i, below(rng, left)
        while b.placement[features[j], anchors[i]] == NOT_OWNED or skipped:
            skipped -= b.placement[features[j], anchors[i]] != NOT_OWNED
            j += 1
        features[i], features[j] = features[j], features[i]
    shy = not apart or uniform(rng) < 0.5
    return _trade(b, rng, features, n_old, n_new, anchors, LOG_SHY if shy else 0.0, False)


@allocating
def redraw_singles(b: State, rng: np.ndarray, n: int) -> None:
    """Trade all the features that object n alone owns for a Poisson number of new ones."""
    features, n_old = sample(rng, b.s.n_features, b.s.n_features), 0
    for i in range(len(features)):
        if b.n_owners[features[i]] == 1 and b.placement[features[i], n] != NOT_OWNED:
            features[n_old], features[i] = features[i], features[n_old]
            n_old += 1
    n_new, wait = 0, -math.log(uniform(rng))
    while wait < b.s.alpha * b.s.fresh:
        n_new, wait = n_new + 1, wait - math.log(uniform(rng))
    if n_old or n_new:
        anchors = np.empty(max(n_old, n_new), np.int64)
        fill(anchors, n)
        _trade(b, rng, features, n_old, n_new, anchors, log_sparing(b), True)
