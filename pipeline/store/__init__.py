"""The append-only Parquet store.

A flush is one file in each table that it has rows for, all named by its id. The file in `tasks` is written last and
is the commit: it lists the others. Readers take one committed flush for each key, so writers need no locks.
"""
