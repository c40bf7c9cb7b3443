# Fits Gaussian processes with several kernels, and polynomial regression, to the curves that 169 people drew.
# To download the data and fit them:
#   thali data get functions
#   thali fit experiment=functions human.path=data/functions/function_estimation_responses.dat
study: functions

fit:
  likelihood: continuous
  draws: 200
  models:
    gp_squared_exponential:
      model: gp
      model.kernel: se
      model.length_scale: log(0.2, 8)
      model.noise: log(0.02, 1)
    gp_matern:
      model: gp
      model.kernel: matern32
      model.length_scale: log(0.2, 20)
      model.noise: log(0.02, 1)
    gp_linear:
      model: gp
      model.kernel: linear
      model.noise: log(0.02, 2)
    polynomial:
      model: polynomial
      model.degree: linear(1, 5)
