# Anderson's rational model on Medin & Schaffer's (1978) categories: local MAP beside the full posterior.
# His coupling c is 1 / (1 + alpha), so these alphas are c = 0.5 and the published c = 0.3.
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
  sampler.orders: [720]  # every order of Experiment 1; a sample of Experiment 2's
  sampler.ties: [oldest, newest, random]
  sampler.sweeps: [3000]
