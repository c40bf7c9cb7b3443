# The IBP on 12,036 judgements of figures, against a mixture and an exemplar model.
# thali fit experiment=alien_figures human.path=human_data_categorization_exp.csv
study: alien_figures
chains: 4

sampler:
  sweeps: 100

predict:
  draws: 20

keep:
  feature_draws: 0

fit:
  likelihood: yes_no
  models:
    ibp:
      model: ibp
      model.alpha: log(0.2, 8)
      model.epsilon: log(0.005, 0.2)
      model.lam: linear(0.6, 0.99)
      model.theta: log(0.02, 0.5)
    crp_mixture:
      model: crp_mixture
      model.alpha: log(0.05, 20)
      model.beta: log(0.02, 5)
    exemplar:
      model: exemplar
      model.specificity: log(0.1, 10)
