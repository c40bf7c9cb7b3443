"""The step that most moves end with: replace one block of features by another, with both blocks' images summed out.

Features are a Poisson process, so a state's density is the product of its features' rates and the likelihood, with no
factor for their order. A move supplies the ratio of its reverse and forward proposal probabilities.
"""

import math

import numpy as np

from thali.model.features.packed.collapsed import Collapsed, collapse, draw_images
from thali.model.features.packed.density import log_column
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet, blank_slot, drop_unowned, index_image, lay, lift
from thali.model.features.packed.tally import Block, count_owners
from thali.model.features.shared.bits import overlap
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import log_sum, uniform


@kernel
def lift_all(b: Buffet, features: np.ndarray) -> None:
    for i in range(len(features)):
        lift(b, features[i])


@kernel
def lay_all(b: Buffet, features: np.ndarray) -> None:
    for i in range(len(features)):
        lay(b, features[i])


@kernel
def score_alignments(b: Buffet, j: int, k: int) -> float:
    """Fill b.scores[r] with the overlap of j's image and k's shifted by r, and return their log-sum-exp."""
    for r in range(len(b.scores)):
        b.scores[r] = overlap(b.images[j, 0], b.images[k, r])
    return log_sum(b.scores)


@kernel
def _log_prior(b: Buffet, block: Block) -> float:
    total = 0.0
    for i in range(block.size):
        total += log_column(b, count_owners(block, i))
    return total


@kernel
def _stage(b: Buffet, torus: Torus, rng: np.ndarray, block: Block, collapsed: Collapsed) -> None:
    """Write the block, with images drawn for it, into the spare slots."""
    first = b.s.n_features
    for i in range(block.size):
        blank_slot(b, first + i)
    draw_images(b, rng, collapsed, first, block.size)
    for i in range(block.size):
        index_image(b, torus, first + i)
        for n in range(b.s.n_objects):
            if block.owned[n] >> i & 1:
                b.placement[first + i, n] = block.shifts[n]
                b.n_owners[first + i] += 1


@kernel
def _commit(b: Buffet, features: np.ndarray, size: int) -> None:
    for i in range(len(features)):
        b.n_owners[features[i]] = 0
    for _ in range(size):
        lay(b, b.s.n_features)
        b.s.n_features += 1
    drop_unowned(b)


@inlined
def luck(rng: np.ndarray) -> float:
    """−log u. A move is accepted if this and its log acceptance ratio add up to more than 0."""
    return -math.log(uniform(rng))


@allocating
def log_block(b: Buffet, torus: Torus, block: Block) -> float:
    """The block's share of the log density."""
    return _log_prior(b, block) + collapse(b, torus, block).log_gain


@allocating
def try_replacing(
    b: Buffet, torus: Torus, rng: np.ndarray, features: np.ndarray, old: Block, new: Block, margin: float, loose: bool
) -> bool:
    """Accept or reject `new` in place of `old`, which describes `features`. They are lifted; on return none is.

    `margin` is luck + log q(old | new) − log q(new | old). `loose` says that `new` is a pair with no common owner, so
    the reverse move has to choose their alignment, with a probability that depends on the images drawn here.
    """
    margin += _log_prior(b, new)
    if margin > -np.inf:
        collapsed = collapse(b, torus, new)
        margin += collapsed.log_gain - log_block(b, torus, old)
        if margin > 0:
            _stage(b, torus, rng, new, collapsed)
            if loose:
                log_total = score_alignments(b, b.s.n_features, b.s.n_features + 1)
                margin += b.scores[0] - log_total
    if margin > 0:
        _commit(b, features, new.size)
    else:
        lay_all(b, features)
    return margin > 0
