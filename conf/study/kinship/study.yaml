title: Alyawarra kinship terms
description: >-
  The data say which of 26 kinship terms each of 104 people uses for each of the others. Every person belongs to one of
  four sections, which the model is never told. In `held_out`, 5,000 entries are hidden and predicted. The files are not
  part of Thali.
citation: >-
  Denham's Alyawarra data, as used by Kemp, Tenenbaum, Griffiths, Yamada & Ueda (2006), Learning systems of concepts
  with an infinite relational model, AAAI 21.

kind: relation
relation:
  relations: {calls: [person, person, term]}
  hold_out: {share: 0.1, most: 5000}
data: {}
conditions:
  held_out:
    train: {layout: ones}
    truth:
      person: {path: alyawarra_sections.csv, beside: data, names: person, column: section}
