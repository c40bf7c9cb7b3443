# Fits the IBP, a mixture and an exemplar model to 12,036 of people's judgements of figures.
# To download the data and fit them:
#   thali data get alien_figures
#   thali fit experiment=alien_figures human.path=data/alien_figures/human_data_categorization_exp.csv
study: alien_figures
chains: 4

predict:
  draws: 10

keep:
  feature_draws: 0

fit:
  likelihood: yes_no
  points: 20
  rounds: 1
  batch: 4
  repeats: 2
  draws: 200
  models:
    ibp:
      model: ibp
      sampler.sweeps: 40
      model.alpha: log(0.2, 4)
      model.epsilon: log(0.005, 0.2)
      model.lam: linear(0.6, 0.99)
      model.theta: log(0.04, 0.5)
    crp_mixture:
      model: crp_mixture
      sampler: particle
      sampler.particles: 50
      response.runs: average  # Treating each person as one run of the filter would be too slow here.
      model.alpha: log(0.05, 20)
      model.beta: log(0.02, 5)
    exemplar:
      model: exemplar
      model.specificity: log(0.1, 10)
