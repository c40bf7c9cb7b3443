"""Hierarchies: the nested Chinese restaurant process. Importing this compiles nothing.

Read in this order:

    ncrp     the model
    data     a table's features and labels, as the tree holds them
    paths    a tree as an array of paths, and draws from its prior
    chain    the Markov kernel
    sweep    one sweep, and the probability of more rows
    tree     the working state and its likelihood
    sites    the probability of a detached subtree at each node that could take it
    moves    the moves on paths, subtrees and nodes
    labels   the move on the levels that labels name
"""

from thali.model.trees.ncrp import NestedCRP

__all__ = ["NestedCRP"]
