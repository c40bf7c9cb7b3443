"""The engine for any mix of parts: transformations of any kind, the contiguity prior, missing entries and label bits.

It holds a byte per pixel, so it is slower than the packed engine, which runs the models that it can.

Read in this order:

1. `engine`: the interface, from which `sweep`, `search` and `predict` are called.
2. `state`, `loading` and `likelihood`: the working state; `correlation`, which scores many shifts at once; and
   `reductions`, which sum over an image.
3. `sweep`, and its Gibbs updates in `options`, `rows` and `images`.
4. `moves`, most of which `replace` features by others whose `owners` and `images` are proposed from the data.
5. `predict`, and its estimator in `beam`, which also serves the particle filter's `extension`.
"""
