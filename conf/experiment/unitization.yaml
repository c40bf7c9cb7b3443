# From strokes to characters: the IBP as copies accumulate.
# Alpha, epsilon and lam are those that Austerweil & Griffiths use for their other static images. The thetas are Thali's.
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
