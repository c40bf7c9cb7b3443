"""The dense baseline: the published sweep in Numba on plain byte arrays, with a table of log likelihoods."""

import time

import numpy as np
from numba import njit

from benchmarks.workloads import MODEL, Planted

ROOM, MOST_NEW = 120, 10


def _log_likelihoods() -> np.ndarray:
    """[new features summed out, pixel, cover]."""
    new, cover = np.ogrid[: MOST_NEW + 1, : ROOM + 2]
    off = np.log1p(-MODEL.epsilon) + cover * np.log1p(-MODEL.lam) + new * np.log1p(-MODEL.lam * MODEL.theta)
    return np.stack([off, np.log1p(-np.exp(off))], 1)


@njit
def _coin(log_odds: float) -> int:
    return int(np.random.random() * (1 + np.exp(-log_odds)) < 1)


@njit
def _update_owners(x: np.ndarray, z: np.ndarray, y: np.ndarray, cover: np.ndarray, n: int, table: np.ndarray) -> None:
    for k in np.random.permutation(len(y)):
        held = np.int64(z[k, n])
        others = z[k, -1] - held
        if others:
            log_odds = np.log(others / (len(x) - others))
            for d in range(y.shape[1]):
                if y[k, d]:
                    log_odds += table[0, x[n, d], cover[n, d] - held + 1] - table[0, x[n, d], cover[n, d] - held]
            _set_owner(z, y, cover, n, k, _coin(log_odds))


@njit
def _set_owner(z: np.ndarray, y: np.ndarray, cover: np.ndarray, n: int, k: int, owns: int) -> None:
    change = owns - z[k, n]
    if change:
        z[k, n] += change
        z[k, -1] += change
        for d in range(y.shape[1]):
            cover[n, d] += change * y[k, d]


@njit
def _count_new(x: np.ndarray, cover: np.ndarray, rate: float, table: np.ndarray) -> int:
    counts = np.zeros((2, cover.max() + 1))
    for d in range(len(x)):
        counts[x[d], cover[d]] += 1
    scores, log_prior = np.empty(MOST_NEW + 1), 0.0
    for j in range(MOST_NEW + 1):
        scores[j] = log_prior + np.sum(counts * table[j, :, : counts.shape[1]])
        log_prior += np.log(rate / (j + 1))
    weights = np.cumsum(np.exp(scores - scores.max()))
    return np.searchsorted(weights, np.random.random() * weights[-1])


@njit
def _update_image(
    x: np.ndarray, y: np.ndarray, cover: np.ndarray, owners: np.ndarray, prior: float, table: np.ndarray
) -> None:
    for d in range(len(y)):
        held, log_odds = np.int64(y[d]), prior
        for n in owners:
            log_odds += table[x[n, d], cover[n, d] - held + 1] - table[x[n, d], cover[n, d] - held]
        y[d] = _coin(log_odds)
        if y[d] != held:
            for n in owners:
                cover[n, d] += 1 - 2 * held


@njit
def _sweeps(
    x: np.ndarray, z: np.ndarray, y: np.ndarray, cover: np.ndarray, table: np.ndarray, settings: tuple, sweeps: int
) -> int:
    """z is (ROOM, objects + 1), with each feature's number of owners last. Returns the number of features."""
    alpha, prior, count = settings
    np.random.seed(0)
    for _ in range(sweeps):
        for n in range(len(x)):
            _update_owners(x, z, y[:count], cover, n, table)
            for k in range(count - 1, -1, -1):
                if z[k, n] == z[k, -1] == 1:
                    _set_owner(z, y, cover, n, k, 0)
                    count -= 1
                    z[k], y[k] = z[count], y[count]
            for later in range(_count_new(x[n], cover[n], alpha / len(x), table) - 1, -1, -1):
                z[count], y[count] = 0, 0
                _set_owner(z, y, cover, n, count, 1)
                _update_image(x, y[count], cover, np.array([n]), prior, table[later])
                count += 1
        for k in np.random.permutation(count):
            _update_image(x, y[k], cover, np.flatnonzero(z[k, :-1]), prior, table[0])
    return count


def seconds_per_sweep(problem: Planted, sweeps: int) -> float:
    """The best of three CPU timings from the planted state."""
    x, count, table = problem.objects[:, 0].copy(), len(problem.images), _log_likelihoods()
    settings, timings = (MODEL.alpha, np.log(MODEL.theta / (1 - MODEL.theta)), count), []
    for length in (1, sweeps, sweeps, sweeps):
        z, y = np.zeros((ROOM, len(x) + 1), np.int32), np.zeros((ROOM, x.shape[1]), np.uint8)
        z[:count, :-1], z[:count, -1], y[:count] = problem.owners, problem.owners.sum(1), problem.images
        cover = z[:count, :-1].T @ y[:count].astype(np.int32)
        started = time.process_time()
        _sweeps(x, z, y, cover, table, settings, length)
        timings.append((time.process_time() - started) / length)
    return min(timings[1:])
