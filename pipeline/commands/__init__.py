"""A file for each command.

Start with `registry`, which says what a command that runs tasks must offer, and `dispatch`, which gives it a session.
`run` is the simplest of them, and `sensitivity`, `fit` and `recover` are the others. `plan` and `submit` look at a
first round without running it, `check` only reads the study, and `sets` repeats a command over several experiments.

`trial` times tasks for `plan`, `plan_rounds` adds what extending chains may cost, and `sbatch` writes the scripts for
`submit`.

`status`, `report`, `export` and `compact` need only a run's folder, and `data` downloads public data sets.
`summarise` writes a sweep's tables, and `printing` shows the chief of them. `figures`, `latex` and `methods` give what
a paper needs, from a folder that `summarised` opens, and `paper_files` makes files of them for `export`.
`parser` declares the arguments, and `help` is what `--help` prints.
"""
