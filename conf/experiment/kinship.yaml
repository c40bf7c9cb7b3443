# The infinite relational model on the Alyawarra kinship terms. Give data.path=FOLDER/alyawarra_ones.csv.
defaults:
  - override /model: irm

study: kinship
chains: 4

model:
  beta: 0.1

sampler:
  sweeps: 200
  burn_in: 120

predict:
  draws: 20
