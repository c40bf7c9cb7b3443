# The keys and their defaults are in schema.py.
defaults:
  - thali_schema
  - _self_
  - model: ibp
  - sampler: mcmc
  - anneal: none
  - response: luce
  - executor: ray
  - experiment@_global_: null
