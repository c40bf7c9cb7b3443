"""Whether a square of numbers can be similarities, and whether it is likely to be something else."""

from collections.abc import Iterator, Sequence

import numpy as np

from thali.core.objects import Objects
from thali.pipeline.errors import InputError
from thali.pipeline.study.slips import Slip, far_off

ROUNDING = 1e-6  # of the largest similarity
NOTABLE = 0.01  # the share of the eigenvalues that may be negative without a note
LOPSIDED = 1.5  # the ratio of two eigenvalues that tells distances from similarities
IF_DISTANCES = "Distances must first be turned into similarities."


def require_similarities(values: np.ndarray, names: Sequence[str], place: str) -> None:
    for i in np.flatnonzero(np.isnan(values.diagonal())).tolist():
        raise InputError(
            f"{place}: {names[i]!r} has no similarity to itself. Give the top of the scale, as in "
            f"`similarity: {{self: 1}}`. {IF_DISTANCES}"
        )
    for i, j in np.argwhere(np.isnan(values)):
        raise InputError(f"{place}: {names[i]!r} and {names[j]!r} have no similarity, and every pair needs one")
    for i in np.flatnonzero(values.diagonal() <= 0).tolist():
        raise InputError(
            f"{place}: {names[i]!r} has a similarity of {values[i, i]:g} to itself, which must be above 0. "
            + IF_DISTANCES
        )
    # A covariance may exceed one of its two variances, but never both.
    for i, j in np.argwhere(values > np.maximum.outer(values.diagonal(), values.diagonal()) * (1 + ROUNDING)):
        raise InputError(
            f"{place}: {names[i]!r} and {names[j]!r} have a similarity of {values[i, j]:g}, which is more than either "
            "has to itself"
        )


def doubts(objects: Objects, condition: str, has_diagonal: bool) -> Iterator[str]:
    values, apart = objects.values, ~np.eye(len(objects), dtype=bool)
    for far in (far for far in far_off(values[apart]) if far < 0):
        i, j = np.argwhere(values == far)[0]
        yield Slip(
            f"In {condition!r}, {objects.names[i]!r} and {objects.names[j]!r} have a similarity of {far:.15g}, far "
            "from the others. It cannot stand for no value, since every pair needs one."
        )
        return
    if not has_diagonal and len(values) > 3 and _are_like_distances(values, apart):
        yield Slip(f"The similarities of {condition!r} are patterned like distances. {IF_DISTANCES}")
    eigenvalues = np.linalg.eigvalsh(values)
    if (share := -eigenvalues.clip(max=0).sum() / np.abs(eigenvalues).sum()) > NOTABLE:
        yield (
            f"The similarities of {condition!r} are no covariance: negative eigenvalues make up {share:.0%} of all. A "
            "model that needs a covariance sets those to 0."
        )


def _are_like_distances(values: np.ndarray, apart: np.ndarray) -> bool:
    """Once centred, the strongest dimension of similarities has a positive eigenvalue. That of distances does not."""
    centring = np.eye(len(values)) - 1 / len(values)
    eigenvalues = np.linalg.eigvalsh(centring @ np.where(apart, values - values[apart].mean(), 0) @ centring)
    return bool(-eigenvalues[0] > LOPSIDED * eigenvalues[-1] + ROUNDING * values.max())
