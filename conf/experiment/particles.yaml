# How many particles does it take? The transformed IBP on the bars study, beside a converged chain.
# Without `revise` a filter keeps what it decided about earlier objects, as the psychological model does.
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
