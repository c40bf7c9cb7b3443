# Asks whether CrossCat finds two groupings that cut across each other.
# The study's effects also run a plain mixture, for comparison.
defaults:
  - override /model: crosscat

study: crosscat
chains: 6
