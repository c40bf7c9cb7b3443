# Asks whether annealing helps the published Gibbs sweep to find the features of the bars study.
# The default sampler is run for comparison. The starting temperatures 5 and 20 are those of Austerweil & Griffiths
# (2013). The cooling schedules are Thali's own.
defaults:
  - override /model: tibp

study: bars
chains: 4

model:
  alpha: 0.8
  epsilon: 0.05
  lam: 0.99
  theta: 0.2

response:
  gamma: 0.05

grid:
  sampler: [gibbs, mcmc]
  anneal: [none, linear, geometric, logarithmic]
  anneal.start: [5, 20, 100]
