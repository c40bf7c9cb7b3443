# Asks whether categories shape the features that the Indian buffet franchise learns.
# It runs both the annealed sweep and the default sampler. Austerweil & Griffiths (2013) use theta = 0.15 with the other
# parameters given here. The cooling schedule is Thali's own.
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
