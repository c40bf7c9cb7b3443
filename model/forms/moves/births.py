"""What the birth of a column and the birth of a leaf share.

Every function of a birth also runs backward, as a death. Either way it returns the log of the birth's Jacobian over the
density of the birth's random numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined
from thali.model.jit.random import uniform


class Birth(NamedTuple):
    """Choices that are made without a look at the structure, and so are the same for a birth and for its reverse."""

    stays: int  # an entity of the old column or leaf
    leaves: int  # the entity that founds the new one
    near: bool  # the new one is beside the old one, and not just anywhere
    borrows: bool  # new edges take their lengths from old ones, where they can
    fresh_mean: float  # of the lengths that are drawn afresh
    growing: bool  # False for the death


@inlined
def fresh_length(birth: Birth, stream: np.ndarray, lengths: np.ndarray, i: int) -> float:
    if birth.growing:
        lengths[i] = -birth.fresh_mean * math.log(uniform(stream))
    return math.log(birth.fresh_mean) + lengths[i] / birth.fresh_mean


@inlined
def cut_in_two(length: float, stream: np.ndarray) -> tuple[float, float]:
    """At a uniform place. The Jacobian is the length."""
    share = uniform(stream)
    return share * length, (1 - share) * length
