"""From files to rows of text, whatever their format.

Read in this order:

1. `files` finds and opens them. `formats` gives a `sheet` for each table in one, with the help of `delimited` and
   `json_tables`. `arrays` reads those that hold numbers alone.
2. `table` finds a sheet's header and columns, and `values` reads numbers, names and missing entries.
3. `source` holds what a study file says about a table. `derive` adds columns to it, and `selection` filters its rows.
4. `records` gives the resulting rows to the readers of stimuli.
"""
