# Asks whether ratings of the bars study's images could reveal a person's parameters.
# The participants are simulated, and the design is Thali's own. Each participant sees both conditions, and rates every
# test image three times on a scale from 0 to 6.
defaults:
  - override /model: tibp

study: bars
chains: 12
sampler:
  sweeps: 80
predict:
  draws: 8
keep:
  feature_draws: 0

fit:
  likelihood: rating
  scale: [0, 6]
  points: 32
  rounds: 2
  parameters:
    model.alpha: log(0.5, 4)
    model.epsilon: log(0.005, 0.1)
    model.lam: linear(0.9, 0.995)
    model.theta: linear(0.1, 0.4)
    response.gamma: log(0.005, 0.2)
    response.noise: log(0.4, 2)
    response.intercept: 0.5
    response.slope: 18
    response.lapse: 0.02

recover:
  participants: 40
  repeats: 3
