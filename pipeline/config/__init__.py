"""From a command line and YAML files to the cells of a grid, each with its model and settings.

Read `request` (what was typed) and then `experiment` (the same, composed and checked), which uses the rest:

- `compose` calls Hydra, once for each choice of config groups.
- `sweeps` reads one key's values, and `grid` combines them into cells.
- `choice` builds a cell's model, sampler and response rule, whose `arguments` are those of their constructors.
- `targets` finds a user's own class or function. `class_source` hashes one that is in a file. For one in memory,
  `closure` hashes what it uses, and `carrying` copies it.
- `python_values` reads the settings that Python gives. Of those, `tuples` are bounds if they are `meant_bounds`.
- `control` reads the keys that change a study's control.
- `section` checks the settings that belong to one command.
"""
