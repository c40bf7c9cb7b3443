name: bars
title: One feature or two?
description: >
  Two groups saw eight images of two vertical bars. In `unitized` (18 people) the bars are always two columns apart and
  move together; in `separate` (19 people) they move independently. Both groups then rated nine test images from 0 to 6.
  The images are redrawn for Thali from the bars' positions. The human means and standard errors were measured from the
  paper's Figure 4; no participant's own ratings are available. The effects put the paper's findings in Thali's own
  words.
citation: >
  Austerweil, J. L., & Griffiths, T. L. (2010). Learning invariant features using the transformed Indian buffet process.
  Advances in Neural Information Processing Systems 23. Experiment 1.

images: {polarity: dark_on_light, threshold: 0.5}
conditions:
  unitized: {train: unitized/}
  separate: {train: separate/}
test:
  - test/seen_both.png
  - test/seen_unit.png
  - test/seen_sep.png
  - test/new_unit.png
  - test/new_sep.png
  - test/one_bar.png
  - test/unit_plus_bar.png
  - test/three_bars.png
  - test/diagonal.png
human: means.csv

published:
  cell: {model: tibp, model.alpha: 0.8, model.epsilon: 0.05, model.lam: 0.99, model.theta: 0.4, response.gamma: 0.05}
  fit: {spearman_rho: 0.85}

# The control and the least sizes are Thali's own choices.
control: exemplar
least_size: 0.04
effects:
  unit_moves_as_one:
    description: >-
      After "unitized", the familiar pair of bars in a new place is more probable than two bars at a new distance.
    greater: {condition: unitized, item: new_unit}
    than: {condition: unitized, item: new_sep}
  separate_bars_recombine:
    description: Two bars at a new distance are rated higher after "separate" than after "unitized".
    least_size: 0.01
    greater: {condition: separate, item: new_sep, quantity: predicted}
    than: {condition: unitized, item: new_sep, quantity: predicted}
  two_bars_expected:
    description: After "separate", two bars at a new distance are more probable than three bars.
    greater: {condition: separate, item: new_sep}
    than: {condition: separate, item: three_bars}
  more_features_when_separate:
    description: More features are learned after "separate" than after "unitized".
    least_size: 0.5
    greater: {condition: separate, quantity: n_features}
    than: {condition: unitized, quantity: n_features}
