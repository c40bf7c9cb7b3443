"""Which tasks `thali fit` and `thali recover` run, and the way from the store to their tables.

The mathematics is in `thali.analysis.fitting`. Read in this order:

1. What is asked: `settings`, `bounds`, `vectors` (parameters that are lists), `candidates`, `predictors` and
   `own_likelihood`.
2. How a model is run: `method` chooses, and `evaluator` runs it at any setting.
3. One fit as a task: `tasks`, and the `journal` that lets it pause.
4. What is added to the session: `problem` and `design` for the first round, and `rounds` for the later ones.
5. Reading the results: `stored`, and `to_arviz`.
"""
