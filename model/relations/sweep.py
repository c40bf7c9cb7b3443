"""A sweep of the infinite relational model, one domain after another, and the link probabilities that a draw gives."""

import numpy as np

from thali.model.jit.decorators import entry
from thali.model.jit.struct_ref import by_reference
from thali.model.partitions.crp import log_crp, new_seating, update_alpha, write_labels
from thali.model.partitions.reseating import PartitionMoves, PartitionUpdate, reseating_for
from thali.model.relations.blocks import Blocks, add_member, drain, fill, log_joining, log_more, remove_member

_reseat = reseating_for(remove_member, log_joining, add_member)


@entry
def sweep_domains(
    blocks: Blocks,
    labels: np.ndarray,
    alphas: np.ndarray,
    alpha_prior: tuple[float, float],
    moves: PartitionMoves,
    rng: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float]:
    """Labels, alphas and counts change in place. Returns the log prior and the log likelihood."""
    b, first, log_prior = by_reference(blocks), blocks.links.first, 0.0
    fill(b, labels)
    for d in range(len(alphas)):
        own = labels[first[d] : first[d + 1]]
        s = new_seating(own)
        _reseat(b, PartitionUpdate(s, first[d], alphas[d], moves.inverse_temperature, rng), moves, counts)
        alphas[d], log_density = update_alpha(rng, s, alphas[d], alpha_prior)
        log_prior += log_density
        log_prior += log_crp(s, alphas[d])
        write_labels(s, own)
    return log_prior, drain(b)


@entry
def log_links(blocks: Blocks, labels: np.ndarray, keys: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The log probability of each of these links, as one more entry of the block with its key."""
    b, logs = by_reference(blocks), np.empty(len(keys))
    fill(b, labels)
    for item in range(len(keys)):
        logs[item] = log_more(b, keys[item], 1 - links[item], links[item])
    drain(b)
    return logs
