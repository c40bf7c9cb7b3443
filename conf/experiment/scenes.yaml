# Asks whether the transformed IBP learns the pairs of shapes that move about in Fiser & Aslin's scenes.
# The published parameters are those given here, with theta = 0.4.
defaults:
  - override /model: tibp

study: scenes
chains: 4

model:
  alpha: 0.8
  epsilon: 0.05
  lam: 0.99

sampler:
  sweeps: 200

predict:
  draws: 20

grid:
  model.theta: [0.1, 0.4]
