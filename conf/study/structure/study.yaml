name: structure
title: Which kind of structure suits these data?
description: >
  A table of objects by features, given in `data.path`. Each fold hides a different part of its cells, and each model
  predicts them from the rest. The design is Thali's own.

kind: table
data: {}
table:
  hold_out: {folds: 5}
