"""A run's folder: the append-only Parquet store, the plan that it was filled for, and the summary tables.

A flush is one file in each table that it has rows for, all named by its id. The file in `tasks` is written last and
is the commit: it lists the others. Readers take one committed flush for each key, so writers need no locks.

Read in this order:

1. The format: `folder`, `schemas` and `flushes`. `damage` tells a damaged file from a passing error.
2. Writing: `writer`, and `compaction` for merging small files.
3. Reading: `contents` says which tasks are done, and `reader` fetches their rows. `states` has the final states
   of chains.
4. Beside the results: `checkpoints` of unfinished tasks, and the `heartbeats` of running processes, and the
   `claims` by which they keep other requests out.
5. The whole run: its `manifest` with the `stored_study`, `stored_run` (both joined to the results) and `summaries`.
   `latest_rounds` says which round of an extended chain counts, and `exported` lists the files that were exported.
"""
