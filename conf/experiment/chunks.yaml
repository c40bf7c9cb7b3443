# Asks which learner best predicts people's choices in four experiments of Orbán et al. (2008): the transformed IBP on
# pixels or on the shapes' identities, a learner of pairwise associations, or a learner of frequencies.
# The grid is Thali's own, and was chosen with the human data in view. That holds above all for inferring epsilon, for
# the values of lam near 1, and for the range of gamma.
study: chunks
chains: 2

model:
  tile: 3
  alpha: 0.8

sampler:
  sweeps: 400

keep:
  feature_draws: 5

# The zipped keys make a table with a column for each setting. A model passes over the keys that it lacks.
# Where epsilon has a prior, its value is where chains start. From 0.05, chains on shapes often miss the rarest chunks.
grid:
  model: [tibp, tibp, tibp, &s tibp_shapes, *s, *s, *s, *s, *s, associative, frequency]
  model.epsilon_prior: [null, null, &flat [1, 1], null, *flat, *flat, *flat, *flat, *flat, null, null]
  model.epsilon: [0.05, 0.05, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, null, null]
  model.lam: [0.9, 0.99, 0.99999, 0.99, 0.99, 0.999, 0.9999, 0.99999, 0.999999, null, null]
  model.theta: [0.1, 0.1, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, null, null]
  predict.draws: [5, 5, 20, 100, 100, 100, 100, 100, 100, 1, 1]
  model.smoothing: [0.001, 0.1, 10]
  response.gamma: [0.01, 0.02, 0.05, 0.1, 0.2]
zip: [model, model.epsilon_prior, model.epsilon, model.lam, model.theta, predict.draws]
