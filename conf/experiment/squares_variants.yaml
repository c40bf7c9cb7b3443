# Tries the priors and response rules of bars_variants in the squares study.
# The scales are the ratios of the squares' own sizes.
defaults:
  - override /model: tibp

study: squares
chains: 4

model:
  alpha: 2
  epsilon: 0.01
  lam: 0.99
  theta: 0.5
  translations: none
  rotations: published
  scales: [2/3, 1, 4/3, 16/9]
sampler:
  sweeps: 100
predict:
  draws: 2

grid:
  model.concentration: [1, 1e-3, 1e-9, 1, -0.499]
  model.discount: [0, 0, 0, 0.5, 0.5]
  model.coupling: [0, 1]
  response.denominator: [true, false, true, true, true]
  response.reference: [total, total, best, total, best]
  response.background: [none, none, none, pixels, pixels]
  response.gamma: [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02]
zip:
  - [model.concentration, model.discount]
  - [response.denominator, response.reference, response.background]
