name: scenes
title: Features that move
description: >
  Twelve shapes form six pairs, each in a fixed arrangement. A scene is a 3 × 3 grid that holds one horizontal, one
  vertical and one oblique pair, and the placements without overlap give 144 scenes. The shapes are the 3 × 3 pixel ones
  of Austerweil & Griffiths (2010). The foils are Thali's own. Each foil sets two shapes from different pairs in an
  arrangement that occurs in some of the scenes, and together the foils use each shape once. No human means are
  included.
citation: >
  Fiser, J., & Aslin, R. N. (2001), as recoded by Austerweil, J. L., & Griffiths, T. L. (2010). Learning invariant
  features using the transformed Indian buffet process. Advances in Neural Information Processing Systems 23.

conditions:
  scenes: {train: scenes.npz}
test: [pairs.npz, foils.npz]
patterns: pairs.npz

published:
  cell: {model: tibp, model.alpha: 0.8, model.epsilon: 0.05, model.lam: 0.99, model.theta: 0.4}

# The control and the least sizes are Thali's own choices.
control: exemplar
effects:
  pairs_beat_foils:
    description: Every true pair is more probable than every foil.
    least_size: 0.04
    greater: {item: &pairs [horizontal_1, horizontal_2, vertical_1, vertical_2, falling, rising]}
    than: {item: [foil_horizontal_1, foil_horizontal_2, foil_vertical_1, foil_vertical_2, foil_falling, foil_rising]}
  pairs_are_features:
    description: Each of the six pairs is among the features in most draws.
    greater: {pattern: *pairs}
    than: 0.5
