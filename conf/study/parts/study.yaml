name: parts
title: Wholes or parts?
description: >
  Sixteen objects have a shared base and three of six strokes. In `correlated` they are four copies of four
  combinations; in `independent` they are 16 of the 20 combinations. The `seen` test items are in both training sets,
  and the `unseen` items are in neither. The `shuffled` items are the seen ones turned upside down, which moves their
  strokes but keeps their amount of ink. The drawings and the choice of test items are Thali's own, and no human data
  are included.
citation: Austerweil & Griffiths (2011), in Austerweil, J. L., & Griffiths, T. L. (2013). Psychological Review, 120, 817-851.

conditions:
  correlated: {train: correlated.npz}
  independent: {train: independent.npz}
test: test.npz
patterns: patterns.npz

# The control and the least sizes are Thali's own choices.
control: exemplar
effects:
  wholes_after_correlated:
    description: After "correlated", each of the four objects is a feature in most draws, with or without the base.
    greater: {condition: correlated, pattern: [whole_1, whole_2, whole_3, whole_4], ignore: base}
    than: 0.5
  parts_after_independent:
    description: After "independent", each of the six strokes is a feature in most draws.
    greater:
      condition: independent
      pattern: [stroke_1, stroke_2, stroke_3, stroke_4, stroke_5, stroke_6]
      ignore: base
    than: 0.5
  unseen_loses_more:
    description: >-
      The log probability of unseen objects falls further below that of seen ones after "correlated" than after
      "independent".
    least_size: 0.04
    greater:
      difference:
        - average: {condition: correlated, item: &seen [seen_1, seen_2, seen_3, seen_4]}
        - average: {condition: correlated, item: &unseen [unseen_1, unseen_2, unseen_3, unseen_4]}
    than:
      difference:
        - average: {condition: independent, item: *seen}
        - average: {condition: independent, item: *unseen}
  unseen_beats_shuffled:
    description: After "independent", a new combination of strokes is more probable than a shuffled object.
    by_construction: Each shuffled object has ink where no training object has any, and no unseen object does.
    least_size: 0.04
    greater: {average: {condition: independent, item: *unseen}}
    than: {average: {condition: independent, item: [shuffled_1, shuffled_2, shuffled_3, shuffled_4]}}
