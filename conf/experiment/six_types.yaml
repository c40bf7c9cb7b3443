# Fits the rational model of categorization and an exemplar model to the learning trials of each of 120 people.
# To download the data and fit them:
#   thali data get six_types
#   thali fit experiment=six_types human.path=data/six_types/nosof94tld.rda
study: six_types

fit:
  likelihood: choice
  draws: 250
  learners: 160
  models:
    crp_mixture:
      model: crp_mixture
      sampler: particle
      model.alpha: log(0.3, 30)
      model.beta: log(0.03, 1.5)
      sampler.particles: 10
    exemplar:
      model: exemplar
      model.specificity: log(0.5, 10)
