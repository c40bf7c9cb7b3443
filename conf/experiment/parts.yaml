# Asks when the IBP learns whole objects, and when it learns their parts.
# The grid covers alpha and theta. The published alpha is 2, with the epsilon and lam given here. The values of theta
# are Thali's own.
defaults:
  - override /model: ibp

study: parts
chains: 4

model:
  epsilon: 0.01
  lam: 0.99

grid:
  model.alpha: [0.02, 0.2, 2, 8]
  model.theta: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4]
