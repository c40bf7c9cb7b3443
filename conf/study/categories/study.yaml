name: categories
title: Do categories shape the features?
description: >
  Four stick figures, a to d, are each seen eight times. Each has two strokes of its own, and shares a part of three
  strokes with each of two other figures. Part ab is in figures a and b, and so on. In `ab_cd` the categories are {a, b}
  and {c, d}, so parts ab and cd are diagnostic of the category. In `ad_bc` the other two parts are diagnostic. A test
  item is a new figure that has one of the parts, and one stroke from each category. The drawings and the test items are
  Thali's own, and no human data are included.
citation: >
  The design is that of Pevtzow & Goldstone (1994), as modelled in Austerweil, J. L., & Griffiths, T. L. (2013).
  Psychological Review, 120, 817-851.

images: {polarity: dark_on_light, threshold: 0.5}
conditions:
  ab_cd:
    train:
      - {path: objects/a.png, label: ab, repeat: 8}
      - {path: objects/b.png, label: ab, repeat: 8}
      - {path: objects/c.png, label: cd, repeat: 8}
      - {path: objects/d.png, label: cd, repeat: 8}
    test: [{path: test/new_ab.png, label: ab}, {path: test/new_cd.png, label: cd}]
  ad_bc:
    train:
      - {path: objects/a.png, label: ad, repeat: 8}
      - {path: objects/b.png, label: bc, repeat: 8}
      - {path: objects/c.png, label: bc, repeat: 8}
      - {path: objects/d.png, label: ad, repeat: 8}
    test: [{path: test/new_ad.png, label: ad}, {path: test/new_bc.png, label: bc}]
patterns: parts/

# The control is Thali's own choice. Each effect's bound already states a size.
control: exemplar
effects:
  diagnostic_parts_are_features:
    description: In both groupings, each diagnostic part is a feature in most draws.
    greater: [{condition: ab_cd, pattern: [ab, cd]}, {condition: ad_bc, pattern: [ad, bc]}]
    than: 0.5
  other_parts_are_not:
    description: The same parts are seldom features when they are not diagnostic, though they are seen just as often.
    greater: 0.5
    than: [{condition: ab_cd, pattern: [ad, bc]}, {condition: ad_bc, pattern: [ab, cd]}]
  new_objects_follow_the_part:
    description: A new figure with a diagnostic part is put in that part's category, with probability over 0.75.
    greater:
      - {condition: ab_cd, item: [new_ab, new_cd], quantity: probability}
      - {condition: ad_bc, item: [new_ad, new_bc], quantity: probability}
    than: 0.75
