# Compares models of property induction on Osherson's 81 arguments. They learn only from the animals' features.
# To download the data and run it:
#   thali data get induction
#   thali run experiment=induction data.path=data/induction/50animalbindat.mat
# The priors are those of experiment=structure. The cells that fix model.beta were added with people's data in view.
study: induction
chains: 4

model:
  alpha_prior: [1, 1]
  view_alpha_prior: [1, 1]
  epsilon_prior: [1, 1]
  lam_prior: [1, 1]
  theta_prior: [1, 1]

sampler:
  sweeps: 2000
  passes: 10  # fixed, since pilots could give each chain a minute

extend:
  most_sweeps: 10000

predict:
  draws: 400

grid:
  model: [covariance, similarity_coverage, crp_mixture, crosscat, ibp, forms]
  model.beta: [1, 0.1, 0.25, 0.5, 1]
  model.beta_prior: [[1, 1], null, null, null, null]
zip: [model.beta, model.beta_prior]
