"""Structural forms: is a domain a partition, a chain, a ring, a tree, a grid or a cylinder?

Importing this compiles nothing. Read in this order:

    model        the model
    data         a table or a similarity matrix, as the likelihood needs it
    graph        a structure of any form
    prior        the prior over a form's structures
    chain        the Markov chain over forms and structures
    weighing     the evidence for each form
    annealing    bounds on that evidence
    searching    searches for good structures
    matching     a start for a lattice, from the covariance of the data
    predict      more entries of the table
    sweeper      passes over one structure, as Python calls them
    sweep        the passes themselves
    state        a structure in the middle of a pass
    moves        the moves on it
    likelihood   the probability of the data, by sparse elimination
    lattice      the geometry of five of the forms
    tree         edits of the sixth
"""

from thali.model.forms.model import StructuralForms

__all__ = ["StructuralForms"]
