# Does the bar go on behind the post? The contiguity prior against independent pixels, which are coupling 0.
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
