name: unitization
title: From strokes to characters
description: >
  Each of four characters has three out of six strokes, and any two characters share one stroke. The model sees 2, 8 or
  32 copies of each, with one pixel in 75 flipped. Each condition adds copies to those of the one before. The design
  follows an experiment by Shiffrin & Lightfoot, in which people came to see such characters as units. The drawings and
  the numbers of copies are Thali's own, and no human data are included.
citation: Austerweil, J. L., & Griffiths, T. L. (2013). Psychological Review, 120, 817-851.

conditions:
  2 copies: {train: first.npz}
  8 copies: {train: [first.npz, next.npz]}
  32 copies: {train: [first.npz, next.npz, last.npz]}
patterns: patterns.npz

# The control and the least sizes are Thali's own choices.
control: pca
effects:
  wholes_come_with_copies:
    description: Each character is a feature more often after 32 copies than after 2.
    least_size: 0.01
    all:
      - {greater: {condition: 32 copies, pattern: character_1}, than: {condition: 2 copies, pattern: character_1}}
      - {greater: {condition: 32 copies, pattern: character_2}, than: {condition: 2 copies, pattern: character_2}}
      - {greater: {condition: 32 copies, pattern: character_3}, than: {condition: 2 copies, pattern: character_3}}
      - {greater: {condition: 32 copies, pattern: character_4}, than: {condition: 2 copies, pattern: character_4}}
  wholes_at_last:
    description: After 32 copies, each character is a feature in most draws.
    greater: {condition: 32 copies, pattern: [character_1, character_2, character_3, character_4]}
    than: 0.5
  strokes_at_first:
    description: After 2 copies, each stroke is a feature in most draws.
    greater: {condition: 2 copies, pattern: [stroke_1, stroke_2, stroke_3, stroke_4, stroke_5, stroke_6]}
    than: 0.5
