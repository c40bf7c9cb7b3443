"""The fast engine, which holds 64 pixels in a word. It takes transformations that form a group.

Read in this order:

1. `engine`: the interface, from which `sweep`, `search` and `predict` are called.
2. `state`, `shifts` and `loading`: the working state.
3. `likelihood` and `density`: what is sampled from; and `placements`, which scores a feature's shifts.
4. `sweep`, and the updates that it makes in `gibbs` and `moves`.
5. `cover_counts`, `collapsed` and `proposals`: what the moves are built from.
6. `extension`: the particle filter's step.
"""
