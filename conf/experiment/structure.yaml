# Asks which kind of structure suits a table: one grouping, cross-cutting groupings, overlapping features or a graph.
# The models are compared on held-out entries, and by the log evidence of the entries that each fold leaves.
# Name the table's file in data.path. Every model infers its own parameters, under vague priors of Thali's choosing.
study: structure
chains: 4

model:
  alpha_prior: [1, 1]
  beta_prior: [1, 1]
  view_alpha_prior: [1, 1]
  epsilon_prior: [1, 1]
  lam_prior: [1, 1]
  theta_prior: [1, 1]

sampler:
  sweeps: 500
  burn_in: 200
  passes: 10  # fixed, since pilots could give each of the 80 chains a minute
  evidence: 20000

grid:
  model: [crp_mixture, crosscat, ibp, forms]
optional_models: [forms]  # it takes at most 200 objects
