# Judges Osherson's 81 arguments by structural forms that are learned from all 50 animals, and not just from their ten.
#   thali data get induction
#   thali run experiment=induction_fifty data.path=data/induction/50animalbindat.mat
# One cell allows every form, and one only trees. Both were chosen with people's data in view.
defaults:
  - override /model: forms

study: induction_fifty

predict:
  draws: 200

grid:
  model.forms: [null, tree]
