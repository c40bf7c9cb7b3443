# Compares Anderson's rational model with people on the categories of Medin & Schaffer (1978).
# It runs both local MAP and the full posterior. Anderson's coupling c is 1 / (1 + alpha), so the two values of alpha
# are c = 0.5 and the published c = 0.3.
defaults:
  - override /model: crp_mixture

study: medin_schaffer
chains: 4

predict:
  draws: 1000

grid:
  model.alpha: [1, 2.3333333333]
  sampler: [local_map, mcmc]
  sampler.shuffle: [true]
  sampler.orders: [720]  # This is every order for Experiment 1, and a sample of the orders for Experiment 2.
  sampler.ties: [oldest, newest, random]
  sampler.sweeps: [3000]
