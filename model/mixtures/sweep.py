"""A sweep of a mixture, or of one of CrossCat's views: rows, split-merge, then the hyperparameters."""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, entry, inlined, kernel
from thali.model.jit.random import uniform
from thali.model.mixtures.clusters import (
    Clusters,
    add_row,
    draw_option,
    new_clusters,
    split_merge,
    weigh_options,
)
from thali.model.mixtures.rows import gibbs_rows
from thali.model.partitions.concentration import FIXED
from thali.model.partitions.conjugate import Columns, log_cluster, log_rising
from thali.model.partitions.crp import log_crp, log_gamma_density, update_alpha, vacant, write_labels

BETA_RANGE = (1e-100, 1e8)  # beyond it the products in `conjugate` would leave the doubles


class MixtureMoves(NamedTuple):
    """What one sweep does: the fields of `PartitionMoves`, and the priors of the hyperparameters that it updates."""

    inverse_temperature: float = 1.0
    gibbs: bool = True
    split_merges: int = 0
    alpha_prior: tuple[float, float] = FIXED  # shape and rate
    beta_prior: tuple[float, float] = FIXED


@inlined
def _log_counts(m: Clusters, at: int, pseudo_count: float) -> float:
    """Σ_k log Γ(pseudo-count + cluster k's statistic) − log Γ(pseudo-count)."""
    total = 0.0
    for place in range(m.s.count[0]):
        total += log_rising(pseudo_count, m.stats[m.s.clusters[place], at])
    return total


@kernel
def _update_betas(m: Clusters, j: int, moves: MixtureMoves, rng: np.ndarray) -> float:
    """A Metropolis step on the log of each of column j's pseudo-counts. Returns their log prior density.

    Proposal: β′ = β e^ε, with ε uniform from −1.5 to 1.5. It is rejected outside BETA_RANGE, and otherwise accepted
    with probability min(1, R). With L the column's likelihood and τ the inverse temperature,

        R = (L(β′) / L(β))^τ × (β′ / β)^shape e^(−rate (β′ − β)).
    """
    prior, whole, end = m.c.prior, m.c.start[j], m.c.start[j + 1]
    (shape, rate), log_prior = moves.beta_prior, 0.0
    log_whole = _log_counts(m, whole, prior[whole])
    for at in range(whole + 1, end):
        step = 3 * (uniform(rng) - 0.5)
        beta = total = prior[at] * math.exp(step)
        for other in range(whole + 1, end):
            total += prior[other] if other != at else 0.0
        if BETA_RANGE[0] < beta < BETA_RANGE[1]:
            log_total = _log_counts(m, whole, total)
            log_likelihood = _log_counts(m, at, beta) - _log_counts(m, at, prior[at]) - log_total + log_whole
            if math.log(uniform(rng)) < moves.inverse_temperature * log_likelihood + shape * step - rate * (
                beta - prior[at]
            ):
                prior[at], prior[whole], log_whole = beta, total, log_total
        log_prior += log_gamma_density(prior[at], shape, rate)
    return log_prior


@allocating
def sweep_clusters(
    m: Clusters, alpha: float, moves: MixtureMoves, rng: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """Returns the next α, and the log prior. `counts` gains the split-merges proposed and accepted."""
    if moves.gibbs:
        gibbs_rows(m, alpha, moves.inverse_temperature, rng)
    for _ in range(moves.split_merges if len(m.values) > 1 else 0):
        counts[0] += 1
        counts[1] += split_merge(m, alpha, moves.inverse_temperature, rng)
    alpha, log_prior = update_alpha(rng, m.s, alpha, moves.alpha_prior)
    for j in range(len(m.c.levels) if moves.beta_prior[0] else 0):
        if m.c.levels[j]:
            log_prior += _update_betas(m, j, moves, rng)
    return alpha, log_prior + log_crp(m.s, alpha)


@kernel
def log_clusters(m: Clusters) -> float:
    total = 0.0
    for place in range(m.s.count[0]):
        total += log_cluster(m.c, m.stats[m.s.clusters[place]])
    return total


@entry
def sweep_partitions(
    c: Columns,
    values: np.ndarray,
    labels: np.ndarray,
    alphas: np.ndarray,
    moves: MixtureMoves,
    rng: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Sweep each row of `labels`, and return its [log prior, log likelihood].

    Labels, alphas and `c.prior` change in place. All the partitions share `c`, so the pseudo-counts may be inferred
    only where there is one.
    """
    logs = np.zeros((len(labels), 2))
    for p in range(len(labels)):
        m = new_clusters(c, values, labels[p])
        alphas[p], logs[p, 0] = sweep_clusters(m, alphas[p], moves, rng, counts)
        logs[p, 1] = log_clusters(m)
        write_labels(m.s, labels[p])
    return logs


@allocating
def weigh_seating(
    c: Columns,
    values: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    alpha: float,
    inverse_temperature: float,
    rng: np.ndarray,
) -> float:
    """Seat the rows in order, each given those before it. Returns log target − log P(this seating).

    If the labels are -1 the clusters are drawn, and written there. Otherwise that partition is followed and scored.
    """
    numbers = np.empty(len(labels), np.int64)  # what each of the given clusters is called here
    for k in range(len(numbers)):
        numbers[k] = -1
    m, log_weight = new_clusters(c, values, numbers), 0.0
    for step in range(len(order)):
        i = order[step]
        log_total = weigh_options(m, i, alpha, inverse_temperature)
        log_weight += log_total - math.log(step + alpha)
        if labels[i] >= 0 and numbers[labels[i]] < 0:
            numbers[labels[i]] = vacant(m.s)
        add_row(m, i, numbers[labels[i]] if labels[i] >= 0 else draw_option(m, log_total, rng))
    write_labels(m.s, labels)
    return log_weight


@entry
def seat_in_turn(
    c: Columns,
    values: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    alpha: float,
    inverse_temperature: float,
    rng: np.ndarray,
) -> float:
    """`weigh_seating`, for Python."""
    return weigh_seating(c, values, order, labels, alpha, inverse_temperature, rng)
