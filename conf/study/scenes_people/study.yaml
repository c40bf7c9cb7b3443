title: People's choices between pairs of shapes
description: >
  Fifteen people watched 144 scenes, each made of three pairs of shapes on a 3 × 3 grid, and then chose the more
  familiar of a true pair and a foil, for each of the 6 × 6 combinations. They chose the true pair on 54% of 525 trials,
  which is not reliably above chance, so these data determine little. The layouts are the study's own. The shapes are
  not those that people saw: Thali draws the 3 × 3 pixel shapes of Austerweil & Griffiths (2010) in their places. The
  order of the scenes is not used.
citation: M. Benjamin, from the repository markusbenjamin/vsl_with_tracking; the design is Fiser & Aslin's (2001).

conditions:
  scenes:
    train:
      pieces: shapes.npz
      grid: [3, 3]
      path: scenes.csv
      beside: human
      derive: {name: scene, piece: shape, column: col}
test:
  pieces: shapes.npz
  grid: [3, 3]
  path: test_items.csv
  beside: human
  distinct: [option, pair, shape, row, col]
  derive: {name: {text: "{option}_{pair}"}, piece: shape, column: col}

human:  # Thali does not include test_trials.csv. Give its path as human.path.
  options: [pair, foil]
  columns: {response: chose_true}
  recode:
    response: {1: pair, 0: foil}
  derive:  # Item 1 sets the first pair against the first foil, item 2 sets it against the second foil, and so on.
    pair_number: {of: item, add: 5, quotient: 6}
    foil_number: {of: item, remainder: 6, map: {0: 6}}
    pair: {text: "true_{pair_number}"}
    foil: {text: "foil_{foil_number}"}
