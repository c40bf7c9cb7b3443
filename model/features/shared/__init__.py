"""What more than one engine uses. Nothing here imports an engine.

Read in this order:

1. The model: `spec`, `ibp_prior`, `contiguity`, `pixels` and `simulate`.
2. The interface of the noisy-OR engines: `engine`, which takes `draws` and a `schedule` of moves from a `move_table`.
3. What is built on that interface: `chain`, `filter`, `starts`, `search` and its `refactoring`.
4. Parts of both engines' working states: `scalars`, `capacity` and `parameters`.
5. The sampler of the franchise and of the linear-Gaussian model, whose draws have other forms: `edit_chain`, the moves
   in `edits`, and their proposal in `subsets`.
6. Small kernels: `bits`, `counting` and `log_space`.
7. Arguments about a new property: `new_column`.
"""
