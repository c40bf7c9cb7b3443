"""A sweep of the mixture of Gaussian processes, and the weight that a draw gives to each cluster at a new input."""

import numpy as np

from thali.model.functions.experts import Experts, add_member, empty, log_expert, log_joining, remove_member
from thali.model.jit.decorators import entry
from thali.model.jit.struct_ref import by_reference
from thali.model.partitions.conjugate import Columns, log_row, tally_row
from thali.model.partitions.crp import log_crp, new_seating, update_alpha, write_labels
from thali.model.partitions.reseating import PartitionMoves, PartitionUpdate, reseating_for

_reseat = reseating_for(remove_member, log_joining, add_member)


@entry
def sweep_experts(
    experts: Experts,
    labels: np.ndarray,
    alpha: float,
    alpha_prior: tuple[float, float],
    moves: PartitionMoves,
    rng: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float, float]:
    """Labels and counts change in place. Returns α, the log prior and the log likelihood."""
    e, s = by_reference(experts), new_seating(labels)
    for k in range(len(s.clusters)):
        empty(e, k)
    for i in range(len(labels)):
        add_member(e, i, -1, labels[i])
    _reseat(e, PartitionUpdate(s, 0, alpha, moves.inverse_temperature, rng), moves, counts)
    (alpha, log_density), log_likelihood = update_alpha(rng, s, alpha, alpha_prior), 0.0
    for place in range(s.count[0]):
        log_likelihood += log_expert(e, s.clusters[place])
    write_labels(s, labels)
    return alpha, log_density + log_crp(s, alpha), log_likelihood


@entry
def log_inputs(columns: Columns, members: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The log density of each input asked about, in a cluster whose members have these inputs."""
    stats, logs = np.zeros(len(columns.prior)), np.empty(len(asked))
    for i in range(len(members)):
        tally_row(columns, stats, members[i], 1.0)
    for item in range(len(asked)):
        logs[item] = log_row(columns, stats, asked[item])
    return logs
