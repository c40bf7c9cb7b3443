name: renewal
title: Extinction is not forgetting
description: >
  A tone is followed by a shock on 20 trials in context A, and then by nothing on 20 more trials. Those later trials are
  in context B in the condition `renewal`, and still in A in `same_context`. The test items ask for the probability of a
  shock after the tone in A, in B and in a new context, C. An α near 0 stands for a hippocampal lesion. The trials and
  effects are Thali's own, and there are no animal or human data.
citation: >
  After Gershman, S. J., Blei, D. M., & Niv, Y. (2010). Context, learning, and extinction. Psychological Review 117.

kind: table
table:
  columns: {tone: binary, context: [A, B, C], shock: binary}
  target: shock
conditions:
  renewal:
    train:
      - {rows: [[1, A, 1]], repeat: 20}
      - {rows: [[1, B, 0]], repeat: 20}
  same_context:
    train:
      - {rows: [[1, A, 1]], repeat: 20}
      - {rows: [[1, A, 0]], repeat: 20}
test:
  rows: {in_A: [1, A, 1], in_B: [1, B, 1], in_C: [1, C, 1]}

# The control and the least sizes are Thali's own choices.
control: exemplar
effects:
  acquisition:
    description: By the last trial of training the shock is expected.
    by_construction: Every trial so far has had a shock, so any learner comes to expect one.
    greater: {condition: renewal, trial: 19}
    than: 0.8
  extinction:
    description: By the last trial in context B the shock is no longer expected.
    greater: 0.2
    than: {condition: renewal, trial: 39}
  renewal:
    description: >-
      The response returns in A and in a new context. In both, the probability of a shock is more than 0.1 above that in
      B.
    greater:
      - difference:
          - {condition: renewal, item: in_A, quantity: probability}
          - {condition: renewal, item: in_B, quantity: probability}
      - difference:
          - {condition: renewal, item: in_C, quantity: probability}
          - {condition: renewal, item: in_B, quantity: probability}
    than: 0.1
  change_of_context_protects:
    description: More responding is left in A after extinction in B than after extinction in A.
    least_size: 0.01
    greater: {condition: renewal, item: in_A, quantity: probability}
    than: {condition: same_context, item: in_A, quantity: probability}
  no_renewal_after_a_lesion:
    description: With α near 0, responding in A and in the new context is within 0.01 of that in B, or below it.
    by_construction: With one cause for all trials, the context has no way to change a prediction.
    greater: 0.01
    than:
      - difference:
          - {condition: renewal, item: in_A, quantity: probability, with: {model.alpha: 1e-20}}
          - {condition: renewal, item: in_B, quantity: probability, with: {model.alpha: 1e-20}}
      - difference:
          - {condition: renewal, item: in_C, quantity: probability, with: {model.alpha: 1e-20}}
          - {condition: renewal, item: in_B, quantity: probability, with: {model.alpha: 1e-20}}
