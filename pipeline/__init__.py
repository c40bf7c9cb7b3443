"""Everything between a command and its results: config and study → plan → executor → store → tables and report.

Each part imports only those after it, so read from the top:

- `cli` reads the command line, and `commands` has a file for each command.
- `fitting` plans the rounds of a fit or a recovery.
- `execution` holds the session, which every command drives, and runs its tasks.
- `store` keeps the results, the plan and the summary tables in a run's folder.
- `planning` turns cells into tasks.
- `config` turns keys and YAML files into cells.
- `study` reads stimuli, responses and effects from files.
- `terminal` prints, `paths` writes files safely, and `errors` has the one exception that users see.
"""
