"""CrossCat's sampler. Each view of the columns is a mixture, whose rows the parent package sweeps.

Read in this order:

    chain           the Markov kernel, and the split-merge of views
    reassign        the Gibbs update of each column's view, and the allocation of columns in a split
    column_scores   one column's probability under many partitions of the rows
    subtable        a view's columns as a table of their own
"""
