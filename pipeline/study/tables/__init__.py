"""From files to rows of text, whatever their format.

Read in this order:

1. `files` finds and opens them. `formats` gives a `sheet` for each table in one, with the help of `delimited`,
   `json_tables`, `r_data` (through a `cache`) and `matlab`. `arrays` reads those that hold numbers alone.
   `frames` gives the sheet of a DataFrame or an array in memory.
2. `table` finds a sheet's header and columns, and `values` reads numbers, names and missing entries.
3. `source` holds what a study file says about a table, and `codes` matches entries with the values that it lists.
4. `stack` makes a wide table long. `columns` applies `value_labels`, and adds columns by `derive` and `join`.
   `selection` filters the rows, with the help of `qualtrics`.
5. `records` gives the resulting rows to the readers of stimuli, with the help of `named_matrix`.
"""
