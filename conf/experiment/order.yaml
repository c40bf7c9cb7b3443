# Asks whether the order of learning changes the features that a particle filter finds.
# The filter has from one particle to a thousand. The parameters of the transformed IBP are Thali's own.
defaults:
  - override /model: tibp
  - override /sampler: particle

study: order
chains: 24

model:
  alpha: 0.8
  epsilon: 0.01
  lam: 0.99

predict:
  draws: 10

keep:
  feature_draws: 10

grid:
  model.theta: [0.1, 0.2]
  sampler.particles: [1, 3, 10, 30, 100, 300, 1000]
