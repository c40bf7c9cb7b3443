# Fits the latent-cause model and Rescorla-Wagner to 56 people's ratings of how much they expected an outcome.
# To download the data and fit them:
#   thali data get extinction
#   thali fit experiment=extinction human.path=data/extinction/pilot_raw_data_long.csv
study: extinction

fit:
  likelihood: rating
  scale: [0, 100]
  draws: 400
  models:
    latent_cause:
      model: latent_cause
      sampler: particle
      sampler.particles: 1000
      model.alpha: log(0.03, 30)
      model.beta: log(0.01, 3)
    rescorla_wagner:
      model: rescorla_wagner
      model.learning_rate: log(0.005, 0.9)
      model.initial: linear(0, 0.8)
