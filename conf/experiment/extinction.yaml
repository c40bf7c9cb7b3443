# Fits the latent-cause model and six rivals to 56 people's ratings of how much they expected an outcome.
# To download the data and fit them:
#   thali data get extinction
#   thali fit experiment=extinction human.path=data/extinction/pilot_raw_data_long.csv
study: extinction

fit:
  likelihood: rating
  scale: [0, 100]
  draws: 400
  without_group: [latent_cause_full]
  models:
    latent_cause:
      model: latent_cause
      sampler: particle
      sampler.particles: 1000
      model.alpha: log(0.03, 30)
      model.beta: log(0.01, 3)
    latent_cause_full:
      model: latent_cause
      sampler: particle
      sampler.particles: 1000
      model.alpha: log(0.03, 30)
      model.beta: log(0.01, 3)
      model.target_beta: log(0.01, 3)
      model.decay: log(0.001, 1)
    rescorla_wagner:
      model: rescorla_wagner
      model.learning_rate: log(0.005, 0.9)
      model.initial: linear(0, 0.8)
    pearce_hall:
      model: pearce_hall
      model.learning_rate: log(0.005, 0.9)
      model.associability_rate: linear(0, 1)
      model.initial: linear(0, 0.8)
    gcm:
      model: gcm
      model.specificity: log(0.1, 30)
      model.background: log(0.003, 30)
      model.decay: log(0.001, 1)
      model.bias: simplex(2)
    prototype:
      model: prototype
      model.specificity: log(0.1, 30)
      model.background: log(0.003, 30)
      model.decay: log(0.001, 1)
      model.bias: simplex(2)
    alcove:
      model: alcove
      model.specificity: log(0.1, 20)
      model.learning_rate: log(0.003, 0.9)
      model.phi: log(0.2, 20)
      model.attention_rate: 0  # there is only one dimension to attend to
    sustain:
      model: sustain
      model.competition: log(0.1, 20)
      model.learning_rate: log(0.003, 1)
      model.consistency: log(0.5, 50)
