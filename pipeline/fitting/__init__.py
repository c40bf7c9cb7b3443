"""`thali fit` and `thali recover`: which tasks to run, and the way from the store to their tables.

Read `settings`, `bounds` and `candidates` for what is asked; `method` and `evaluator` for how a model is run; `tasks`
and `journal` for one fit; `problem`, `simulator`, `design` and `rounds` for the plan; then `stored`, `fit`, `recover`.
"""
