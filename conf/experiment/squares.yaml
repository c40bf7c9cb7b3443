# Asks which transformations apply to a feature, as in Experiment 2 of Austerweil & Griffiths (2010).
# The published model uses the published scales. It has no contiguity prior (a coupling of 0), and a test item cannot
# bring new features. The second list of scales holds the squares' own ratios. That list and the contiguity prior are
# Thali's own, and were chosen with the human data in view. The paper's own sampler, sampler=gibbs, gets stuck here.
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
  sweeps: 1000
  passes: 1

extend:
  most_sweeps: 15000

predict:
  draws: 2

response:
  gamma: 0.005

grid:
  model.scales: [published, [2/3, 1, 4/3, 16/9]]
  predict.new_features: [false, true]
  sampler: [mcmc]
  model.coupling: [0, 1]
