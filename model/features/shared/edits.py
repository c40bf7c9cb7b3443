"""Proposals to change who owns what, for models that can sum out the images of the features that change.

A feature is a row of `owners`, (features, objects). Features are a Poisson process, so a state's density has no factor
for their order, and with K features before a birth or split, the ratio of reverse to forward proposals is

    birth: 1 / ((K + 1) q(owners));  split: 1 / ((K + 1) q(first half | owners));  regrow: q(old) / q(new).

Deaths and merges have the inverse. Only features with no common owner are merged. The other edits are symmetric.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, log_add, pick, sample, uniform

# Neighbours are one another's reverse.
EDITS = ("birth", "death", "split", "merge", "recombine", "recombine", "flip", "flip", "regrow", "regrow")
BIRTH, DEATH, SPLIT, MERGE, RECOMBINE, FLIP, REGROW = 0, 1, 2, 3, 4, 6, 8
BLIND = 0.3  # the share of proposals that ignore the hints


class Hints(NamedTuple):
    """Likely sets of owners, such as the objects in which one pixel is on. They must not depend on the state."""

    owners: np.ndarray  # (hints, objects)
    log_shares: np.ndarray


class Edit(NamedTuple):
    removed: np.ndarray  # positions in `owners`
    added: np.ndarray  # (new features, objects)
    log_ratio: float  # −inf if the edit cannot be made


def hints_from(marks: np.ndarray) -> Hints:
    """One for each distinct column of `marks`, (objects, any). Those that mark no object count as marking all."""
    owners, counts = np.unique((marks | ~marks.any(0)).T, axis=0, return_counts=True)
    return Hints(np.ascontiguousarray(owners, np.uint8), np.log(counts / counts.sum()))


@inlined
def count_on(row: np.ndarray) -> int:
    total = 0
    for n in range(len(row)):
        total += row[n]
    return total


@kernel
def harmonic(n: int) -> float:
    total = 0.0
    for i in range(n):
        total += 1 / (i + 1)
    return total


@kernel
def log_rate(alpha: float, n: int, m: int) -> float:
    """One given set of m owners among n objects has rate α (m − 1)! (n − m)! / n!."""
    return math.log(alpha) + math.lgamma(m + 0.0) + math.lgamma(n - m + 1.0) - math.lgamma(n + 1.0)


@inlined
def count_differences(a: np.ndarray, b: np.ndarray) -> int:
    total = 0
    for n in range(len(a)):
        total += a[n] != b[n]
    return total


@kernel
def log_orderings(owners: np.ndarray) -> float:
    """log ∏ K_h!, where K_h features have the same owners. Rows with no owners are left out."""
    total = 0.0
    for k in range(len(owners)):
        copies = 1
        for j in range(k if count_on(owners[k]) else 0):
            copies += count_differences(owners[j], owners[k]) == 0
        total += math.log(copies)
    return total


@kernel
def _draw_subset(hints: Hints, rng: np.ndarray, among: np.ndarray, chosen: np.ndarray) -> None:
    """Either m of the n objects with probability ∝ 1 / m, or a hint with errors at a Beta(1, n) rate."""
    n = count_on(among)
    blind, hint = uniform(rng) < BLIND, hints.owners[pick(rng, hints.log_shares, 0.0)]
    wanted, left = 1, uniform(rng) * harmonic(n) - 1
    while left > 0 and wanted < n:
        wanted += 1
        left -= 1 / wanted
    seen = errors = 0
    for i in range(len(among)):
        if among[i]:
            if blind:
                chosen[i] = uniform(rng) * (n - seen) < wanted
                wanted -= chosen[i] != 0
            else:
                wrong = uniform(rng) * (1 + n + seen) < 1 + errors
                chosen[i] = (hint[i] != 0) != wrong
                errors += wrong
            seen += 1


@kernel
def _log_subset(hints: Hints, among: np.ndarray, chosen: np.ndarray) -> float:
    n, m = count_on(among), count_on(chosen)
    if m == 0:
        return np.inf
    total = log_rate(BLIND / harmonic(n), n, m)
    log_scale = math.log((1 - BLIND) * n) - math.lgamma(2.0 * n + 1)
    for h in range(len(hints.owners)):
        errors, hint = 0, hints.owners[h]
        for i in range(len(among)):
            errors += among[i] & (hint[i] ^ chosen[i]) != 0
        log_errors = log_scale + math.lgamma(errors + 1.0) + math.lgamma(2.0 * n - errors)
        total = log_add(total, hints.log_shares[h] + log_errors)
    return total


@allocating
def _birth_or_death(owners: np.ndarray, hints: Hints, rng: np.ndarray, removed: np.ndarray, added: np.ndarray) -> float:
    everyone, log_ratio = np.empty(owners.shape[1], np.uint8), 0.0
    for n in range(len(everyone)):
        everyone[n] = 1
    if len(removed):
        log_ratio += _log_subset(hints, everyone, owners[removed[0]]) + math.log(len(owners))
    if len(added):
        _draw_subset(hints, rng, everyone, added[0])
        log_ratio -= _log_subset(hints, everyone, added[0]) + math.log(len(owners) - len(removed) + 1)
    return log_ratio


@kernel
def _split(whole: np.ndarray, hints: Hints, rng: np.ndarray, halves: np.ndarray) -> float:
    _draw_subset(hints, rng, whole, halves[0])
    for n in range(len(whole)):
        halves[1, n] = whole[n] ^ halves[0, n]
    return -_log_subset(hints, whole, halves[0])


@allocating
def propose(kind: int, owners: np.ndarray, hints: Hints, rng: np.ndarray) -> Edit:
    kind = kind if kind < RECOMBINE else kind & ~1
    fewer, more = (0, 1, 1, 2, 2, 2, 2, 2, 1)[kind], (1, 0, 2, 1, 2, 2, 2, 2, 1)[kind]
    if kind == FLIP and uniform(rng) < 0.5:
        fewer = more = 1
    removed, added = sample(rng, len(owners), fewer), np.zeros((more, owners.shape[1]), np.uint8)
    if len(removed) < fewer:
        return Edit(removed, added, -np.inf)
    log_ratio = 0.0
    if kind == SPLIT:
        log_ratio = _split(owners[removed[0]], hints, rng, added) - math.log(len(owners) + 1)
    elif kind in (MERGE, RECOMBINE):
        first, second = owners[removed[0]], owners[removed[1]]
        for n in range(len(first)):
            added[0, n] = first[n] ^ second[n]
            if kind == RECOMBINE:
                added[1, n] = second[n]
        if kind == MERGE:
            disjoint = count_on(added[0]) == count_on(first) + count_on(second)
            log_ratio = _log_subset(hints, added[0], first) + math.log(len(owners)) if disjoint else -np.inf
    elif kind == FLIP:
        flipped = below(rng, owners.shape[1])
        for i in range(more):
            for n in range(owners.shape[1]):
                added[i, n] = (owners[removed[i], n] != 0) != (n == flipped)
    else:
        log_ratio = _birth_or_death(owners, hints, rng, removed, added)
    for i in range(more):
        log_ratio = log_ratio if count_on(added[i]) else -np.inf
    return Edit(removed, added, log_ratio)
