"""The contiguity prior's normaliser, and draws from it, at any size.

    P(y) ∝ ∏ θ^y (1 − θ)^(1 − y) · exp(coupling × the number of equal 4-neighbour pairs)

The transfer-matrix method carries, from row to row, a weight for each of the 2^width settings of the last row. Here
those weights are a matrix product, one factor per pixel, whose rank is capped. Up to 9 pixels wide nothing is cut.
"""

import math
from functools import lru_cache

import numpy as np

RANK = 16
NEGLIGIBLE = 1e-14  # a singular value, beside the largest

Row = list[np.ndarray]  # one (rank, 2, rank) factor per pixel


def _pair(coupling: float) -> np.ndarray:
    return np.exp(coupling * np.eye(2))


def _join_neighbours(row: Row, coupling: float, rank: int) -> float:
    """Multiply in the terms of the row's own pairs, and scale it to norm 1. Returns the log of the scale taken out."""
    log_scale = 0.0
    for i in range(len(row) - 1, 0, -1):  # orthogonal factors to the right make each cut the best one
        q, r = np.linalg.qr(row[i].reshape(len(row[i]), -1).T)
        norm = np.linalg.norm(r)
        row[i], row[i - 1] = q.T.reshape(-1, *row[i].shape[1:]), row[i - 1] @ (r.T / norm)
        log_scale += math.log(norm)
    for i in range(len(row) - 1):
        both = np.tensordot(row[i], row[i + 1], 1) * _pair(coupling)[:, :, None]
        u, s, v = np.linalg.svd(both.reshape(2 * len(both), -1), full_matrices=False)
        kept = min(rank, (s > NEGLIGIBLE * s[0]).sum())
        row[i], row[i + 1] = u[:, :kept].reshape(-1, 2, kept), ((s / s[0])[:kept, None] * v[:kept]).reshape(kept, 2, -1)
        log_scale += math.log(s[0])
    norm = np.linalg.norm(row[-1])
    row[-1] = row[-1] / norm
    return log_scale + math.log(norm)


@lru_cache(maxsize=8)
def _rows(height: int, width: int, theta: float, coupling: float, rank: int) -> tuple[list[Row], float]:
    """For each row, the weight of its settings with the rows above summed out; and the log of the last one's scale."""
    own = np.array([[1 - theta], [theta]])
    rows, log_scale = [], 0.0
    row = [own[None]] * width
    for _ in range(height):
        log_scale += _join_neighbours(row, coupling, rank)
        rows.append(row)
        row = [own * (_pair(coupling) @ factor) for factor in row]
    return rows, log_scale


def _sum_from_right(row: Row) -> tuple[list[np.ndarray], float]:
    """For each pixel, the factors to its right summed over their settings, to any scale; and the log of the total."""
    sums, log_total = [np.ones(1)], 0.0
    for factor in reversed(row):
        summed = factor.sum(1) @ sums[0]
        sums.insert(0, summed / np.linalg.norm(summed))
        log_total += math.log(np.linalg.norm(summed))
    return sums[1:], log_total


def log_normaliser(shape: tuple[int, ...], theta: float, coupling: float, rank: int = RANK) -> float:
    if not coupling:
        return 0.0
    rows, log_scale = _rows(max(shape), min(shape), theta, coupling, rank)
    return log_scale + _sum_from_right(rows[-1])[1]


def draw_image(shape: tuple[int, ...], theta: float, coupling: float, rng: np.random.Generator) -> np.ndarray:
    """The last row first, and then each given the one below it."""
    image = np.zeros((max(shape), min(shape)), np.uint8)
    below = np.ones((image.shape[1], 2))
    for i, weights in reversed(list(enumerate(_rows(len(image), image.shape[1], theta, coupling, RANK)[0]))):
        row, left = [factor * pair[:, None] for factor, pair in zip(weights, below, strict=True)], np.ones(1)
        for j, right in enumerate(_sum_from_right(row)[0]):
            options = np.tensordot(left, row[j], 1)
            off, on = np.abs(options @ right)
            image[i, j] = rng.random() * (off + on) < on
            left = options[image[i, j]] / np.linalg.norm(options[image[i, j]])
        below = _pair(coupling)[image[i]]
    return image if image.shape == tuple(shape) else image.T
