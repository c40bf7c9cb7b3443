# Fits the transformed IBP to 15 people's choices between pairs of shapes.
# Their choices are close to chance, so the data determine little.
# docs/findings/people.md says how to make the data files. Then run:
#   thali fit experiment=scenes_people human.path=FOLDER/test_trials.csv
study: scenes_people
chains: 4

sampler:
  sweeps: 100

predict:
  draws: 10

fit:
  likelihood: choice
  points: 4
  rounds: 1
  batch: 2
  repeats: 2
  models:
    tibp:
      model: tibp
      model.alpha: 0.8
      model.epsilon: 0.05
      model.lam: 0.99
      model.theta: linear(0.1, 0.4)
