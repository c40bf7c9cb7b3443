# Compares models of property induction on Osherson's 81 arguments. They learn only from the animals' features.
# To download the data and run it:
#   thali data get induction
#   thali run experiment=induction data.path=data/induction/50animalbindat.mat
# The priors are those of experiment=structure, so no setting is fitted to people's judgements.
study: induction
chains: 4

model:
  alpha_prior: [1, 1]
  beta_prior: [1, 1]
  view_alpha_prior: [1, 1]
  epsilon_prior: [1, 1]
  lam_prior: [1, 1]
  theta_prior: [1, 1]

sampler:
  sweeps: 1000
  passes: 10

predict:
  draws: 200

grid:
  model: [covariance, similarity_coverage, crp_mixture, crosscat, ibp]
