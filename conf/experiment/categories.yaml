# Compares label bits with the Indian buffet franchise, on the same figures and with the same noise parameters.
study: categories
chains: 4

grid:
  model: [ibp, ibf]
  model.beta: [0.0001]
  model.epsilon: [0.025]
  model.lam: [0.975]
  model.theta: [0.02, 0.05, 0.1, 0.15, 0.25]
