# Asks whether the IBP's features change from strokes to whole characters as it sees more copies.
# The values of alpha, epsilon and lam are those that Austerweil & Griffiths use for their other static images. The
# values of theta are Thali's own.
defaults:
  - override /model: ibp

study: unitization
chains: 4

model:
  alpha: 2
  epsilon: 0.01
  lam: 0.99

grid:
  model.theta: [0.02, 0.05, 0.08, 0.11, 0.15, 0.25]
