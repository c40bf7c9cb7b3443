command: thali run study=study/study.yaml sampler=mcmc,particle sampler.sweeps=20
  sampler.particles=8 predict.each_object=true predict.draws=4 keep.feature_draws=2
  out=format_1 chains=3
settings:
  anneal: none
  anneal._target_: thali.model.Anneal
  anneal.schedule: none
  anneal.start: 1.0
  chains: 3
  executor: ray
  executor.address: null
  executor.name: ray
  executor.workers: null
  keep.feature_draws: 2
  limits.checkpoint_seconds: 30.0
  limits.failures: 20
  limits.task_seconds: null
  model: ibp
  model._target_: thali.model.features.IBP
  model.alpha: 2.0
  model.alpha_prior: null
  model.epsilon: 0.01
  model.epsilon_prior: null
  model.lam: 0.99
  model.lam_prior: null
  model.theta: 0.1
  model.theta_prior: null
  out: format_1
  predict.draws: 4
  predict.each_object: true
  predict.new_features: true
  response: luce
  response._target_: thali.analysis.inputs.Response
  response.denominator: true
  response.gamma: 1.0
  seed: 0
  shard: null
  slurm.account: null
  slurm.cpus: 4
  slurm.jobs: 4
  slurm.memory: null
  slurm.mode: array
  slurm.nodes: 2
  slurm.options: []
  slurm.partition: null
  slurm.setup: []
  slurm.time: '4:00:00'
  study: study/study.yaml
by_choice:
- sampler: mcmc
  sampler._target_: thali.model.MCMC
  sampler.burn_in: null
  sampler.init: search
  sampler.split_merge_every: 1
  sampler.sweeps: 20
  sampler.thin: 1
- sampler: particle
  sampler._target_: thali.model.Particle
  sampler.particles: 8
  sampler.refresh: 1
  sampler.resample_below: 0.5
  sampler.resampling: systematic
  sampler.revise: false
  sampler.shuffle: false
grid:
  sampler:
  - mcmc
  - particle
zip: []
inputs:
  the stimuli of condition a: 9f5c53269d06c5b48bd2ed5f1e81f328
  the stimuli of condition b: 6161ef793afaace3960cb47459e3a01a
  the model IBP: '1'
versions:
  thali: 0.1.0
  numpy: 2.4.6
  numba: 0.68.1
  scipy: 1.17.1
  pandas: 3.1.2
  pyarrow: 27.0.0
  arviz-stats: 0.8.0
  hydra-core: 1.3.8
  ray: 2.61.0
  python: 3.11.7
