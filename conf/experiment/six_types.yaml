# Fits the rational model of categorization and its rivals to the learning trials of each of 120 people.
# To download the data and fit them:
#   thali data get six_types
#   thali fit experiment=six_types human.path=data/six_types/nosof94tld.rda
study: six_types

fit:
  likelihood: choice
  draws: 250
  learners: 160
  without_group: [crp_mixture_full, gcm, prototype, alcove, alcove_1994, sustain, pearce_hall]  # to save time
  models:
    crp_mixture:
      model: crp_mixture
      sampler: particle
      model.alpha: log(0.3, 30)
      model.beta: log(0.03, 1.5)
      sampler.particles: 10
    crp_mixture_full:
      model: crp_mixture
      sampler: particle
      model.alpha: log(0.3, 30)
      model.betas: log(0.01, 3) * 3
      model.target_beta: log(0.01, 3)
      model.decay: log(0.0003, 0.3)
      sampler.particles: 10
    exemplar:
      model: exemplar
      model.specificity: log(0.5, 10)
    gcm:
      model: gcm
      model.specificity: log(1, 60)
      model.attention: simplex(3)
      model.background: log(0.1, 300)
      model.decay: log(0.0001, 0.3)
      response.gamma: log(0.3, 100)
    prototype:
      model: prototype
      model.specificity: log(1, 60)
      model.attention: simplex(3)
      model.background: log(0.000001, 1)
      response.gamma: log(0.3, 100)
    alcove:
      model: alcove
      model.specificity: log(1, 20)
      model.learning_rate: log(0.003, 0.5)
      model.attention_rate: log(0.001, 20)
    alcove_1994:  # as Nosofsky et al. fitted it to these data
      model: alcove
      model.wrong_teacher: 0
      model.normalize: true
      model.specificity: log(1, 20)
      model.learning_rate: log(0.003, 0.9)
      model.attention_rate: log(0.001, 20)
      model.background: log(0.001, 1)
    sustain:
      model: sustain
      model.focus: log(0.5, 40)
      model.competition: log(0.5, 40)
      model.learning_rate: log(0.005, 0.9)
      model.consistency: 5  # response.gamma does its work, and this only centres that prior
    pearce_hall:
      model: pearce_hall
      model.learning_rate: log(0.005, 1)
      model.associability_rate: linear(0, 1)
