# Asks whether a response that was extinguished in one context returns in another, under the latent-cause model.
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
