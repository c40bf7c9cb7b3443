"""A table or a similarity matrix, reduced to what the likelihood of a structure needs."""

from typing import NamedTuple

import numpy as np


class TableScale(NamedTuple):
    """One centre and one unit for a whole table, after which the entity that varies most has a mean square of 1."""

    centre: float
    unit: float


class FormData(NamedTuple):
    # (entities, vectors). Features with the same missing entries matter only by the sum of their outer products, so at
    # most as many vectors as entities stand for them. A missing entry is 0.
    vectors: np.ndarray
    seen: np.ndarray  # (entities, lanes), 0 or 1. The last lane is the prior's, and sees nothing.
    features: np.ndarray  # (lanes,): how many a lane's determinant counts for. The prior's is minus their total.
    entries: np.ndarray  # (entities,): the number of features in which each was seen
    squares: np.ndarray  # (entities,): the sum of each one's squared entries
    distances: np.ndarray  # (entities, entities): mean squared differences, which only guide proposals
    nearest: np.ndarray  # (entities, entities − 1): the others, in order of distance
    log_jacobian: float = 0.0  # of the change of scale, which makes the likelihood one of the table as it was given


def scale_of(values: np.ndarray) -> TableScale:
    known = ~np.isnan(values)
    centre = float(values[known].mean()) if known.any() else 0.0
    squares = np.nansum((values - centre) ** 2, axis=1) / np.maximum(known.sum(1), 1)
    return TableScale(centre, float(np.sqrt(squares.max())) or 1.0)


def from_table(values: np.ndarray, weight: float) -> FormData:
    scale = scale_of(values)
    data = from_features((values - scale.centre) / scale.unit, weight)
    return data._replace(log_jacobian=float(-data.entries.sum() * np.log(scale.unit)))


def from_features(values: np.ndarray, weight: float = 1.0) -> FormData:
    """`values` is (entities, features), with NaN for what is missing. Each feature counts as `weight` of them."""
    known, filled = ~np.isnan(values), np.nan_to_num(values)
    patterns, pattern_of, counts = np.unique(known, axis=1, return_inverse=True, return_counts=True)
    factors = [np.transpose(np.linalg.qr(filled[:, pattern_of.ravel() == p].T, "r")) for p in range(len(counts))]
    factors = [own * patterns[:, [p]] * np.sqrt(weight) for p, own in enumerate(factors)]
    lanes = [1] if len(counts) == 1 else [own.shape[1] for own in factors]
    seen, features = np.repeat(patterns, lanes, axis=1), np.zeros(sum(lanes))
    features[np.cumsum(lanes) - lanes] = counts * weight
    vectors = np.ascontiguousarray(np.hstack(factors))
    return FormData(
        vectors,
        np.ascontiguousarray(np.column_stack([seen, np.zeros(len(values))])),
        np.append(features, -features.sum()),
        known.sum(1) * float(weight),
        (vectors**2).sum(1),
        *_neighbours(filled, known.astype(float)),
    )


def from_similarities(similarities: np.ndarray, features: float) -> FormData:
    """They stand for the covariance of so many features. Negative eigenvalues, which none can have, become 0."""
    eigenvalues, eigenvectors = np.linalg.eigh(similarities / similarities.diagonal().max())
    entities = len(similarities)
    return from_features(eigenvectors * np.sqrt(entities * eigenvalues.clip(0)), features / entities)


def _neighbours(filled: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shared, squares = known @ known.T, filled**2 @ known.T
    # Counting one more feature, with a difference of 1, gives a distance to entities that have none in common.
    distances = (squares + squares.T - 2 * filled @ filled.T + 1) / (shared + 1)
    distances = distances.round(9)  # so that rounding errors don't decide ties, and with them the draws
    order = np.argsort(distances - np.diag(distances.max(1) + 1), axis=1, kind="stable")
    return distances, np.ascontiguousarray(order[:, 1:], np.int64)
