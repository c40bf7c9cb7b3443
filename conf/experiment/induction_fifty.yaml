# Judges Osherson's 81 arguments by structural forms that are learned from all 50 animals, and not just from their ten.
#   thali data get induction
#   thali run experiment=induction_fifty data.path=data/induction/50animalbindat.mat
defaults:
  - override /model: forms

study: induction_fifty

predict:
  draws: 200
