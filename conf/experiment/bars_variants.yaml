# Asks whether other priors or response rules predict people better in the bars study.
# Five settings of the three-parameter IBP are crossed with five response rules. The first setting and the first rule
# are the published ones, and the others are Thali's own.
defaults:
  - override /model: tibp

study: bars
chains: 4

model:
  alpha: 0.8
  lam: 0.99
sampler:
  sweeps: 300
predict:
  draws: 20

grid:
  model.concentration: [1, 1e-3, 1e-9, 1, -0.499]
  model.discount: [0, 0, 0, 0.5, 0.5]
  model.epsilon: [0.01, 0.05]
  model.theta: [0.1, 0.4]
  response.denominator: [true, false, true, true, true]
  response.reference: [total, total, best, total, best]
  response.background: [none, none, none, pixels, pixels]
  response.gamma: [0.005, 0.01, 0.02, 0.05, 0.1, 0.2]
zip:
  - [model.concentration, model.discount]
  - [response.denominator, response.reference, response.background]
