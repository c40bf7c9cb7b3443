# Asks whether the infinite relational model finds the Alyawarra kinship sections from the use of kinship terms.
# docs/findings/structures.md says how to make the data files. Then run:
#   thali run experiment=kinship data.path=FOLDER/alyawarra_ones.csv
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
