name: order
title: The order of learning
description: >
  The model sees three images of blob a, three of blob b and three of the two joined, at varying places. The joined ones
  come last or first. The model then chooses between the joined blobs and the two apart. The design follows Schyns &
  Rodet (1997). The drawings and the number of trials are Thali's own, and no human data are included. Each replicate of
  the particle filter stands for one learner.
citation: Austerweil, J. L., & Griffiths, T. L. (2013). Psychological Review, 120, 817-851.

conditions:
  ab_last: {train: [a.npz, b.npz, ab.npz]}
  ab_first: {train: [ab.npz, a.npz, b.npz]}
test: test.npz
patterns: patterns.npz

# The control and the least sizes are Thali's own choices.
control: exemplar
effects:
  blobs_are_features:
    description: In both orders, most learners have a and b as features.
    greater: {condition: [ab_last, ab_first], pattern: [a, b]}
    than: 0.5
  whole_only_if_first:
    description: Most learners have ab as a feature of its own if it came first, and most do not if it came last.
    all:
      - {greater: {condition: ab_first, pattern: ab}, than: 0.5}
      - {greater: 0.5, than: {condition: ab_last, pattern: ab}}
  order_effect:
    description: The two blobs apart are chosen more when the joined blobs came last than when they came first.
    least_size: 0.01
    greater: &last {condition: ab_last, item: apart, quantity: predicted}
    than: &first {condition: ab_first, item: apart, quantity: predicted}
  particles_shrink_it:
    description: The order effect is larger than it is with 1,000 particles.
    least_size: 0.01
    greater: {difference: [*last, *first]}
    than:
      difference:
        - {<<: *last, with: &many {sampler: particle, sampler.particles: 1000}}
        - {<<: *first, with: *many}
