"""The probability of a new object under a draw.

Read `predictive` first. It sums over the number of `new_features`, and for each number over the old features that the
object owns: by `branch_and_bound` where that is cheap, and else by the estimate in `annealed`.
The particle filter makes the same sum more roughly, and draws a row from it, by `descent`.
With `model.beam_width`, `by_beam` makes the whole sum instead, from the `footprints` of placements and a `beam`.
"""
