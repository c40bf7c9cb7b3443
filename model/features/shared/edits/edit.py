"""A proposed change of owners."""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating
from thali.model.jit.random import sample


class Edit(NamedTuple):
    removed: np.ndarray  # positions in `owners`
    added: np.ndarray  # (new features, objects)
    log_ratio: float  # of the reverse proposal's probability to this one's; −inf if the edit cannot be made


@allocating
def begin_edit(owners: np.ndarray, stream: np.ndarray, n_removed: int, n_added: int) -> tuple[np.ndarray, np.ndarray]:
    """Features to remove, in random order and fewer if there are not so many; and blank rows for those to add."""
    return sample(stream, len(owners), n_removed), np.zeros((n_added, owners.shape[1]), np.uint8)


@allocating
def all_objects(owners: np.ndarray) -> np.ndarray:
    everyone = np.empty(owners.shape[1], np.uint8)
    for n in range(len(everyone)):
        everyone[n] = 1
    return everyone
