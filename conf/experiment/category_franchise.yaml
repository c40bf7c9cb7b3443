# The Indian buffet franchise, under the annealed sweep and under the default sampler.
# The cell of Austerweil & Griffiths (2013) is theta 0.15, with the other values here. The schedule is Thali's own.
defaults:
  - override /model: ibf

study: categories
chains: 4

model:
  alpha: 2
  beta: 0.0001
  epsilon: 0.025
  lam: 0.975

grid:
  model.theta: [0.05, 0.1, 0.15]
  sampler: [gibbs, mcmc]
  sampler.split_merge_every: [6, 1]
  anneal: [geometric, none]
  anneal.start: [20]
zip: [sampler, sampler.split_merge_every, anneal]
