# Which transformations apply? The transformed IBP on Experiment 2 of Austerweil & Griffiths (2010).
# The published cell has their scales, the gibbs sampler, no coupling and no new features in a test item.
# The second list of scales holds the squares' own ratios. It and the coupling are Thali's own.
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

sampler:
  sweeps: 100

predict:
  draws: 2

response:
  gamma: 0.005

grid:
  model.scales: [published, [2/3, 1, 4/3, 16/9]]
  predict.new_features: [false, true]
  sampler: [gibbs, mcmc, mcmc]
  model.coupling: [0, 0, 1]
zip: [sampler, model.coupling]
