# Gaussian processes with several kernels against polynomial regression, on 169 people's drawn curves.
# thali fit experiment=functions human.path=function_estimation_responses.dat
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
