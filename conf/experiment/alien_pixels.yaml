# Fits the transformed IBP and an exemplar model, with shifts and quarter turns, to judgements of figures in pixels.
# docs/findings/people.md describes the file of images. With it:
#   thali data get alien_figures
#   thali fit experiment=alien_pixels human.path=data/alien_figures/human_data_categorization_exp.csv data.path=IMAGES
# The bounds, the fixed values and the response rule were chosen with these data in view.
study: alien_pixels
chains: 4

predict:
  draws: 4

keep:
  feature_draws: 0

response:
  background: pixels

fit:
  likelihood: yes_no
  points: 10
  rounds: 0
  batch: 2
  repeats: 2
  draws: 200
  models:
    tibp:
      model: tibp
      model.rotations: [0, 90, 180, 270]
      model.beam_width: 64
      model.alpha: 1
      model.lam: 0.9999
      model.epsilon: log(1e-12, 1e-3)
      model.theta: linear(0.1, 0.5)
      sampler.sweeps: 20
    exemplar:
      model: transformed_exemplar
      model.rotations: [0, 90, 180, 270]
      model.specificity: log(1, 200)
