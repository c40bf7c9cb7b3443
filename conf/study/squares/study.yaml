name: squares
title: Which transformations apply?
description: >
  Two groups of 20 people saw three filled squares. In `rotation` the square has side 18 and is turned by 0, 15 and 30
  degrees; in `size` it is upright, with sides 18, 24 and 12. Both groups then rated five test images from 0 to 6. The
  images are redrawn for Thali from the sides and angles. The human means and standard errors were measured from the
  paper's Figure 6; no participant's own ratings are available. The effects put the paper's findings in Thali's own
  words.
citation: >
  Austerweil, J. L., & Griffiths, T. L. (2010). Learning invariant features using the transformed Indian buffet process.
  Advances in Neural Information Processing Systems 23. Experiment 2.

images: {polarity: dark_on_light, threshold: 0.5}
conditions:
  rotation: {train: rotation/}
  size: {train: size/}
test:
  - test/seen_both.png
  - test/seen_rot.png
  - test/seen_size.png
  - test/new_rot.png
  - test/new_size.png
human: means.csv

published:
  cell:
    model: tibp
    model.alpha: 2
    model.epsilon: 0.01
    model.lam: 0.99
    model.theta: 0.5
    model.coupling: 0
    model.scales: published
    predict.new_features: false
    response.gamma: 0.005
  fit: {spearman_rho: 0.68}

# The control and the least sizes are Thali's own choices.
control: exemplar
least_size: 0.04
effects:
  rotation_generalises:
    description: After "rotation", the square at a new angle is more probable than at a new size.
    greater: {condition: rotation, item: new_rot}
    than: {condition: rotation, item: new_size}
  size_generalises:
    description: After "size", the square at a new size is more probable than at a new angle.
    greater: {condition: size, item: new_size}
    than: {condition: size, item: new_rot}
  seen_transformation_is_preferred:
    description: >-
      In each condition, the square seen only in that condition is more probable than the square seen only in the other.
    by_construction: It sets a training image against one that was not shown, so remembering the images is enough.
    all:
      - {greater: {condition: rotation, item: seen_rot}, than: {condition: rotation, item: seen_size}}
      - {greater: {condition: size, item: seen_size}, than: {condition: size, item: seen_rot}}
  type_is_learned:
    description: More features are of the rotating type after "rotation" than after "size".
    least_size: 0.5
    greater: {condition: rotation, quantity: n_rotating}
    than: {condition: size, quantity: n_rotating}
