"""The clusters of a mixture of Gaussian processes, with their functions summed out, as points come and go.

Each cluster has a Cholesky factor L for each kernel. A point has one row and one column of them, so all the clusters'
factors fit in one matrix a kernel. A point joins as the last row, and leaves by a rank-one update of the rows after
it; either takes time in the square of the cluster's size.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import log_add
from thali.model.partitions.conjugate import Columns, clear, log_cluster, log_row, tally_row

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class Experts(NamedTuple):
    covariances: np.ndarray  # (kernels, points, points), noise included
    log_kernel_prior: np.ndarray
    least_variance: float  # no output is more certain than its noise, whatever rounding says
    y: np.ndarray
    x: np.ndarray  # (points, the inputs on which clusters depend)
    columns: Columns
    inputs: np.ndarray  # (clusters, statistics)
    sizes: np.ndarray  # (clusters,)
    members: np.ndarray  # (clusters, points), in the order of their rows
    factors: np.ndarray  # (kernels, points, points): L[i, c] is point i's entry in the column of its cluster's member c
    whitened: np.ndarray  # (kernels, points): L⁻¹y
    log_joints: np.ndarray  # (clusters, kernels): log P(kernel, outputs)


def new_experts(
    covariances: np.ndarray, log_prior: np.ndarray, noise: float, y: np.ndarray, x: np.ndarray, columns: Columns
) -> Experts:
    """A missing output is given no covariance, and the variance at which its density is 1."""
    kernels, points, missing = len(covariances), len(y), np.flatnonzero(np.isnan(y))
    covariances[:, missing] = covariances[:, :, missing] = 0
    covariances[:, missing, missing] = 1 / (2 * np.pi)
    return Experts(
        *(covariances, log_prior, min(noise**2, 1 / (2 * np.pi)), np.nan_to_num(y), x, columns),
        inputs=np.zeros((points + 1, len(columns.prior))),
        sizes=np.zeros(points + 1, np.int64),
        members=np.zeros((points + 1, points), np.int32),
        factors=np.zeros_like(covariances),
        whitened=np.zeros((kernels, points)),
        log_joints=np.zeros((points + 1, kernels)),
    )


@inlined
def _whiten(e: Experts, h: int, k: int, i: int, place: int) -> float:
    """log P(y_i | kernel h, and the members of k before `place`), given i's row of L."""
    row, residual = e.factors[h, i], e.y[i]
    for c in range(place):
        residual -= row[c] * e.whitened[h, e.members[k, c]]
    e.whitened[h, i] = residual / row[place]
    return -0.5 * e.whitened[h, i] ** 2 - math.log(row[place]) - HALF_LOG_TWO_PI


@kernel
def _append_row(e: Experts, h: int, k: int, i: int) -> float:
    """Work out the row that point i would have as the last of cluster k. Returns its output's log density."""
    row, size, variance = e.factors[h, i], e.sizes[k], e.covariances[h, i, i]
    for r in range(size):
        above, value = e.factors[h, e.members[k, r]], e.covariances[h, i, e.members[k, r]]
        for c in range(r):
            value -= row[c] * above[c]
        row[r] = value / above[r]
        variance -= row[r] ** 2
    row[size] = math.sqrt(max(variance, e.least_variance))
    return _whiten(e, h, k, i, size)


@kernel
def _remove_column(e: Experts, h: int, k: int, gone: int) -> None:
    """The rows after a removed one each reach one column too far. Givens rotations make them triangular again."""
    for c in range(gone, e.sizes[k]):
        pivot = e.factors[h, e.members[k, c]]
        length = math.sqrt(pivot[c] ** 2 + pivot[c + 1] ** 2)
        cos, sin = pivot[c] / length, pivot[c + 1] / length
        for r in range(c, e.sizes[k]):
            row = e.factors[h, e.members[k, r]]
            row[c], row[c + 1] = cos * row[c] + sin * row[c + 1], cos * row[c + 1] - sin * row[c]


@kernel
def log_expert(e: Experts, k: int) -> float:
    """log P(the cluster's inputs and outputs), with its kernel summed out."""
    total = -np.inf
    for h in range(len(e.log_kernel_prior)):
        total = log_add(total, e.log_joints[k, h])
    return total + log_cluster(e.columns, e.inputs[k])


@kernel
def empty(e: Experts, k: int) -> None:
    e.sizes[k] = 0
    clear(e.inputs[k])
    for h in range(len(e.log_kernel_prior)):
        e.log_joints[k, h] = e.log_kernel_prior[h]


@kernel
def remove_member(e: Experts, i: int, k: int) -> float:
    if k == len(e.sizes):  # awaiting a split, and so in no cluster
        return 0.0
    before, gone = log_expert(e, k), 0
    while e.members[k, gone] != i:
        gone += 1
    e.sizes[k] -= 1
    for place in range(gone, e.sizes[k]):
        e.members[k, place] = e.members[k, place + 1]
    tally_row(e.columns, e.inputs[k], e.x[i], -1.0)
    for h in range(len(e.log_kernel_prior)):
        _remove_column(e, h, k, gone)
        e.log_joints[k, h] = e.log_kernel_prior[h]
        for place in range(e.sizes[k]):
            e.log_joints[k, h] += _whiten(e, h, k, e.members[k, place], place)
    if e.sizes[k] == 0:
        empty(e, k)
    return log_expert(e, k) - before


@kernel
def log_joining(e: Experts, i: int, k: int, floor: float) -> float:
    before = after = -np.inf
    for h in range(len(e.log_kernel_prior)):
        before = log_add(before, e.log_joints[k, h])
        after = log_add(after, e.log_joints[k, h] + _append_row(e, h, k, i))
    return after - before + log_row(e.columns, e.inputs[k], e.x[i])


@kernel
def add_member(e: Experts, i: int, was: int, k: int) -> float:
    if k == len(e.sizes):
        return 0.0
    before = log_expert(e, k)
    for h in range(len(e.log_kernel_prior)):
        e.log_joints[k, h] += _append_row(e, h, k, i)
    tally_row(e.columns, e.inputs[k], e.x[i], 1.0)
    e.members[k, e.sizes[k]] = i
    e.sizes[k] += 1
    return log_expert(e, k) - before
