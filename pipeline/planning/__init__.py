"""From cells to tasks.

Read `task` for what a task is and how its key is made, then `plan`, which lists each cell's tasks and shares those
that are the same. `control` says what a study's control adds, and `extension` names the later rounds of a chain.
`views` describes a plan for the manifest, and `memory` says how much it needs.
"""
