# Asks whether the infinite relational model learns which blocks activate which, and can classify a new block.
defaults:
  - override /model: irm

study: causal_blocks
# From 8 blocks to 12 the regular system is near certainty and gains little, which takes many chains to measure.
chains: 16

predict:
  draws: 400

# The probability of the true classes is estimated from the stored draws, so many are stored.
keep:
  feature_draws: 400

grid:
  model.beta: [0.1, 1]
