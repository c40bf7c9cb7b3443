"""Running tasks: in this process, in others beside it, or on Ray.

Work is done in slices of a few seconds. A slice returns the tasks that it finished and the state of one that it did
not, so workers need no file system, a stop loses nothing, and a lost worker costs one slice.

Read from the outside in:

1. `session` adds, runs and reads cells. It prints `notices`, and has `record` write down the plan.
2. `scheduler` runs one round. It takes batches from the `backlog`, shows `progress` and obeys `signals`.
3. `executor` says what runs a batch. `ray_executor` is the usual one: `ray_start` starts Ray with no outside traffic,
   `undertaker` tidies up after a kill, and `allocation` spreads it over a Slurm job's nodes. `pool` does without Ray.
   `compiling` comes before any batch is sent.
4. `worker` does one slice within a `time_limit`, `runner` advances one task, and `rows` turns its results into the
   store's rows.
5. `rounds` decides which chains are extended, and `round_notices` says so. `starts` fetches their final states, from
   which `continuation` goes on.
"""
