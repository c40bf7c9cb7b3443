name: structure
title: Which kind of structure suits these data?
description: >
  The stimuli are a table of objects by features, whose file is named in `data.path`. Each fold hides a different part
  of its entries, and each model predicts them from the rest. The design is Thali's own.

kind: table
data: {}
table:
  hold_out: {folds: 5}
