name: chunks
title: Which parts of a scene become familiar?
description: >
  Twelve shapes form chunks, and each scene holds two or three chunks. People watched the scenes, and then chose the
  more familiar of two displays. Their ten means, from four experiments with 20 to 32 people each, were read from
  Figures 2 and 3 of the paper, to about 0.005. The make-up of the scenes is Thali's reading of the paper. The 3 × 3
  pixel shapes, the 192 scenes of the last three experiments, and the choice of the parts and mixtures that are shown
  are Thali's own. The published fit is that of the paper's own chunk learner. The grid of Thali's experiment was
  chosen with these means in view.
citation: >
  Orbán, G., Fiser, J., Aslin, R. N., & Lengyel, M. (2008). Bayesian learning of visual chunks by human observers.
  Proceedings of the National Academy of Sciences, 105, 2745-2750.

scenes:
  replicates: 5

conditions:
  pairs:
    grid: [3, 3]
    chunks:
      horizontal_1: A B
      horizontal_2: C D
      vertical_1: E / F
      vertical_2: G / H
      falling: I . / . J
      rising: . K / L .
    train:
      count: 144  # each possible scene once
      one_of_each: [[horizontal_1, horizontal_2], [vertical_1, vertical_2], &oblique [falling, rising]]
    choices:
      pair:
        first: [horizontal_1, horizontal_2, vertical_1, vertical_2, falling, rising]
        second: &mixtures {mixtures: 2}

  triplets:
    grid: [5, 5]
    touching: true
    chunks:
      right: A . / . B / C .
      left: . D / E . / . F
      falling: G . . / . H . / . . I
      rising: . . J / . K . / L . .
    train: {count: 192, one_of_each: [&triplets [right, left, falling, rising], *triplets]}
    choices:
      triplet: {first: *triplets, second: *mixtures}
      embedded_pair: {first: {parts: 2, of: *triplets}, second: *mixtures}

  quadruples:
    grid: [5, 5]
    touching: true
    chunks:
      upright: A . / B C / . D
      lying: . E F / G H .
      falling: I . / . J
      rising: . K / L .
    train: {count: 192, one_of_each: [&quadruples [upright, lying], *oblique]}
    choices:
      quadruple: {first: *quadruples, second: *mixtures}
      pair: {first: *oblique, second: *mixtures}
      embedded_pair: {first: {parts: 2, of: *quadruples}, second: *mixtures}
      embedded_triplet: {first: {parts: 3, of: *quadruples}, second: *mixtures}

  # A to D come only in threes, and E to H alone or all together. In both blocks, each shape is in half the scenes, and
  # each two shapes are together in a third.
  balanced:
    grid: [5, 5]
    touching: true
    chunks:
      ABC: A B / C .
      ABD: A B / . D
      ACD: A . / C D
      BCD: . B / C D
      E: E
      F: F
      G: G
      H: H
      EFGH: E F / G H
      falling: I . / . J
      rising: . K / L .
    train:
      - {count: 128, one_of_each: [&true [ABC, ABD, ACD, BCD], [E, F, G, H], *oblique]}
      - {count: 64, one_of_each: [EFGH, *oblique]}
    choices:
      true_triplet: {first: *true, second: *mixtures}
      false_triplet: {first: &false {parts: 3, of: EFGH}, second: *mixtures}
      true_against_false: {first: *true, second: *false}

human: means.csv

published:
  fit: {pearson_r: 0.96}

# The control and the bounds are Thali's own choices. People's three lowest means are under 0.6, and the rest are over.
control: {model: associative, model.tile: 3}
effects:
  people_and_model_fail_the_same_tests:
    description: The three tests on which people are near chance have shares under 0.6, and the other seven are over it.
    all:
      - greater: 0.6
        than:
          - {condition: [triplets, quadruples], choice: embedded_pair}
          - {condition: balanced, choice: false_triplet}
      - greater:
          - {condition: pairs, choice: pair}
          - {condition: triplets, choice: triplet}
          - {condition: quadruples, choice: [quadruple, pair, embedded_triplet]}
          - {condition: balanced, choice: [true_triplet, true_against_false]}
        than: 0.6
  more_than_pairs_is_learned:
    description: A true triplet is over one nat more probable than a false one, though their pairs came equally often.
    greater: {condition: balanced, choice: true_against_false, quantity: log_ratio}
    than: 1
