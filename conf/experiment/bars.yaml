# Asks whether two bars are one feature or two, as in Experiment 1 of Austerweil & Griffiths (2010).
# The published parameters are alpha = 0.8, epsilon = 0.05, lam = 0.99 and theta = 0.4.
defaults:
  - override /model: tibp

study: bars
chains: 4

response:
  gamma: 0.05

grid:
  model.alpha: [0.8, 2]
  model.epsilon: [0.01, 0.05]
  model.lam: [0.95, 0.99]
  model.theta: [0.1, 0.2, 0.4]
