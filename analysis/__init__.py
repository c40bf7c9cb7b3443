"""Tables in, tables and figures out. Nothing here runs a model or reads the store.

Read in this order:

1. `inputs`: what analysis is given. `schemas`: the columns of the tables that it makes.
2. `response`: the Luce rule, which runs and fits share.
3. `stats`: Monte Carlo error, verdicts on convergence, matching of features and correlation, on plain arrays.
4. `summary`: the tables of `thali run`.
5. `fitting` and `sensitivity`: the tables of the other commands.
6. `report`: the HTML page, and its figures.
7. `paper`: LaTeX tables, and the paragraph of methods, which shares its `wording` with the findings of a fit.
"""
