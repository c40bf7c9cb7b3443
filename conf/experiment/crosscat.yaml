# Two groupings that cut across each other. The study's effects add a plain mixture for comparison.
defaults:
  - override /model: crosscat

study: crosscat
chains: 6
