# Asks which kernels extrapolate as people do, by extending a line and underestimating the curvature of a curve.
defaults:
  - override /model: gp

study: extrapolation

grid:
  model.kernel: [se, linear+se, linear+matern32, linear|polynomial|se]
  model.length_scale: [1, 3, 10]
  model.noise: [0.03, 0.1]
