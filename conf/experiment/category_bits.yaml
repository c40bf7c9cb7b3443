# Asks whether category labels, appended to each image as extra bits, shape the features that are learned.
# It runs both the published annealed sweep and the default sampler. Austerweil & Griffiths (2013) use theta = 0.25 with
# the other parameters given here. The cooling schedule is Thali's own.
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
