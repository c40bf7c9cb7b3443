# Asks how many particles a filter needs to match a converged chain in the bars study.
# With `sampler.revise` false, a filter keeps its decisions about earlier objects, as a model of a person should.
defaults:
  - override /model: tibp

study: bars
chains: 8

model:
  alpha: 0.8
  epsilon: 0.05
  lam: 0.99
  theta: 0.2

response:
  gamma: 0.05

grid:
  sampler: [particle, mcmc]
  sampler.particles: [1, 10, 100, 1000]
  sampler.revise: [false, true]
