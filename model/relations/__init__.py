"""Relational structure: the infinite relational model. Importing this compiles nothing.

Read in this order:

    irm      the model
    links    the observed entries, checked and indexed by entity
    chain    the Markov kernel
    sweep    one sweep, by the moves of `partitions/reseating.py`
    blocks   the likelihood: the counts of links in each block of clusters
"""

from thali.model.relations.irm import IRM

__all__ = ["IRM"]
