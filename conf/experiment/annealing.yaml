# Does annealing free the published sweep? The transformed IBP on the bars study, beside the default sampler.
# 5 and 20 are the temperatures of Austerweil & Griffiths (2013); the schedules are Thali's own.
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
