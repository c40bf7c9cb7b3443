# Does a response that was extinguished in one context return in another? The latent-cause model, by particle filter.
defaults:
  - override /model: latent_cause
  - override /sampler: particle

study: renewal
chains: 16

predict:
  draws: 200

grid:
  model.alpha: [0.1, 1, 3]
  sampler.particles: [1, 1000]
