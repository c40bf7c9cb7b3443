# Asks which of the transformed IBP's parameters matter in the bars study, and where its effects hold.
# The bounds are Thali's own. They contain the published alpha = 0.8, epsilon = 0.05, lam = 0.99 and theta = 0.4.
defaults:
  - override /model: tibp

study: bars
chains: 4

sampler:
  sweeps: 50
predict:
  draws: 5
keep:
  feature_draws: 0
response:
  gamma: 0.05

sensitivity:
  method: [sobol, morris]
  samples: 32
  trajectories: 8
  parameters:
    model.alpha: log(0.25, 4)
    model.epsilon: log(0.005, 0.1)
    model.lam: linear(0.9, 0.999)
    model.theta: linear(0.05, 0.5)
