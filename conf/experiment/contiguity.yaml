# Asks whether the contiguity prior makes the IBP complete a bar that passes behind a post.
# A coupling of 0 turns the prior off, so that the pixels of a feature are independent.
defaults:
  - override /model: ibp

study: contiguity
chains: 4

sampler:
  sweeps: 300

predict:
  draws: 20

response:
  gamma: 0.1

grid:
  model.coupling: [0, 0.5, 1, 1.5]
  model.theta: [0.1, 0.25, 0.4]
