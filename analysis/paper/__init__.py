"""What a paper needs besides figures: tables as LaTeX, and a paragraph of methods with its references.

- `tables` says which tables each command has, one declaration for each. `tabular` sets them, and `tex` escapes text.
- `paragraph` holds the methods and gives them as text, LaTeX and BibTeX, with the references of a `bibliography`.
- Their sentences are in `sweep_methods` and `fit_methods`, and those that both have in `common_methods`.
  `extension_methods` has those on chains that were extended.
  `group_methods` has those on covariates, model frequencies and power.
"""
