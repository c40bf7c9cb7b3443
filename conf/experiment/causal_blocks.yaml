# The infinite relational model learns which blocks activate which, and places a new block.
defaults:
  - override /model: irm

study: causal_blocks
chains: 8

predict:
  draws: 400

# The probability of the true classes is the share of these draws that have them.
keep:
  feature_draws: 400

grid:
  model.beta: [0.1, 1]
