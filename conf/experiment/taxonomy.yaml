# Asks whether the nested CRP can rebuild a tree of categories from objects that each have only one label.
defaults:
  - override /model: ncrp

study: taxonomy
chains: 4

sampler:
  sweeps: 250

predict:
  draws: 50

grid:
  model.beta: [0.3, 1]
