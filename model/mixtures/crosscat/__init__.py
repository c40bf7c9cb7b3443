"""CrossCat's sampler. Each view of the columns is a mixture, whose rows the parent package sweeps.

Read in this order:

    chain           the Markov kernel
    views           the working state, and a view's columns as a table of their own
    sweep           one sweep
    reassign        the Gibbs update of each column's view
    column_scores   one column's probability under many partitions of the rows
    split_merge     the split and merge of views
    birth_death     the birth and death of a view
    dependence      which columns go together, to guide those two moves
"""
