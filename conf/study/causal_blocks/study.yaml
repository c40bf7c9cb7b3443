title: Learning a system of causal blocks
description: >-
  Blocks that look alike are touched to each other, and some make others light up. In the regular system every block of
  class a activates every block of class b. In the irregular system each a block activates half of the b blocks. No
  other block ever lights up. The learner sees every pair among 4, 8 or 12 blocks. In the `placed` conditions it also
  sees a new block, x, activate b1. The stimuli are Thali's own, and there are no human data.
citation: After Gershman's 2014 lecture on structure learning (Center for Brains, Minds and Machines).

kind: relation
relation:
  relations: {activates: [block, block]}
conditions:
  regular_4:
    train: {path: regular_4.csv, layout: matrix}
    truth: {block: {groups: {a: [a1, a2], b: [b1, b2]}}}
  regular_8:
    train: {path: regular_8.csv, layout: matrix}
    truth: {block: {groups: {a: [a1, a2, a3, a4], b: [b1, b2, b3, b4]}}}
  regular_12:
    train: {path: regular_12.csv, layout: matrix}
    truth: {block: {groups: {a: [a1, a2, a3, a4, a5, a6], b: [b1, b2, b3, b4, b5, b6]}}}
  irregular_4:
    train: {path: irregular_4.csv, layout: matrix}
    truth: {block: {groups: {a: [a1, a2], b: [b1, b2]}}}
  irregular_8:
    train: {path: irregular_8.csv, layout: matrix}
    truth: {block: {groups: {a: [a1, a2, a3, a4], b: [b1, b2, b3, b4]}}}
  irregular_12:
    train: {path: irregular_12.csv, layout: matrix}
    truth: {block: {groups: {a: [a1, a2, a3, a4, a5, a6], b: [b1, b2, b3, b4, b5, b6]}}}
  placed_4:
    train: [{path: regular_4.csv, layout: matrix}, {rows: [[x, b1, 1]]}]
  placed_8:
    train: [{path: regular_8.csv, layout: matrix}, {rows: [[x, b1, 1]]}]
  placed_12:
    train: [{path: regular_12.csv, layout: matrix}, {rows: [[x, b1, 1]]}]
test:
  rows: {x_activates_b2: [x, b2, 1], a1_activates_x: [a1, x, 1]}

# The control and the least sizes are Thali's own choices. The control puts all blocks in one class.
control: {model: irm, model.alpha: 1e-90, sampler: mcmc, sampler.sweeps: 100, chains: 4}
least_size: 0.01
effects:
  evidence_grows:
    description: The posterior probability of the true classes rises with the blocks seen, in both systems.
    all:
      - greater: {condition: regular_8, truth: block, quantity: recovered}
        than: {condition: regular_4, truth: block, quantity: recovered}
      - greater: {condition: regular_12, truth: block, quantity: recovered}
        than: {condition: regular_8, truth: block, quantity: recovered}
      - greater: {condition: irregular_8, truth: block, quantity: recovered}
        than: {condition: irregular_4, truth: block, quantity: recovered}
      - greater: {condition: irregular_12, truth: block, quantity: recovered}
        than: {condition: irregular_8, truth: block, quantity: recovered}
  regular_is_faster:
    description: >-
      From 4 blocks to 8, the probability of the true classes rises more in the regular system than in the irregular
      one.
    greater:
      difference:
        - {condition: regular_8, truth: block, quantity: recovered}
        - {condition: regular_4, truth: block, quantity: recovered}
    than:
      difference:
        - {condition: irregular_8, truth: block, quantity: recovered}
        - {condition: irregular_4, truth: block, quantity: recovered}
  one_interaction_places:
    description: >-
      Once the new block has activated one b block, it is expected to activate another, and not to be activated by an a
      block.
    all:
      - greater: {condition: placed_8, item: x_activates_b2, quantity: probability}
        than: [0.5, {condition: regular_8, item: x_activates_b2, quantity: probability}]
      - greater: [0.5, {condition: regular_8, item: a1_activates_x, quantity: probability}]
        than: {condition: placed_8, item: a1_activates_x, quantity: probability}
  surer_after_more_blocks:
    description: >-
      The more blocks were seen before it, the more surely the new block is expected to activate another b block.
    least_size: 0.04
    all:
      - {greater: {condition: placed_8, item: x_activates_b2}, than: {condition: placed_4, item: x_activates_b2}}
      - {greater: {condition: placed_12, item: x_activates_b2}, than: {condition: placed_8, item: x_activates_b2}}
