# Category labels as extra bits, under the published annealed sweep and under the default sampler.
# The cell of Austerweil & Griffiths (2013) is theta 0.25, with the other values here. The schedule is Thali's own.
defaults:
  - override /model: ibp

study: categories
chains: 8

model:
  alpha: 2
  epsilon: 0.01
  lam: 0.99

grid:
  model.theta: [0.02, 0.05, 0.1, 0.15, 0.25, 0.35]
  sampler: [gibbs, mcmc]
  sampler.sweeps: [1000, 2000]
  sampler.split_merge_every: [6, 1]
  anneal: [geometric, none]
  anneal.start: [5]
zip: [sampler, sampler.sweeps, sampler.split_merge_every, anneal]
