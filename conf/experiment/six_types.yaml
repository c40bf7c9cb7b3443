# The rational model of categorization on each of 120 people's own trials, against an exemplar model.
# thali fit experiment=six_types human.path=nosof94tld.rda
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
