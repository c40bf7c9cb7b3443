title: Arguments about a new property, after learning about fifty animals
description: >-
  People judged the strength of arguments about a new property. In 36 specific arguments, two mammals have the property
  and the conclusion is that horses do. In 45 general ones, three have it and the conclusion is that all mammals do. The
  models learn only from 85 features of 50 animals. The ten that the arguments name stand for all mammals, which is
  Thali's own choice. The files are not part of Thali.
citation: >-
  The arguments are from Osherson, Smith, Wilkie, López & Shafir (1990), Category-based induction, Psychological Review
  97, through S. J. Han's repository. The features are from Osherson et al., through Kemp et al. (2006).

kind: table
data: {}
conditions:
  mammals:
    train:
      table: data
      row_names: names
      column_names: features
categories:
  mammals: [chimpanzee, cow, dolphin, elephant, gorilla, horse, mouse, rhinoceros, seal, squirrel]
arguments:
  - path: specificarguments.txt
    header: [premise1, premise2, conclusion, strength]
    <<: &numbered
      beside: data
      numbering: {path: premisenumbering.txt, beside: data}
      rename: {chimp: chimpanzee, rhino: rhinoceros}
  - path: generalarguments.txt
    header: [premise1, premise2, premise3, strength]
    derive: {conclusion: {text: mammals}}
    <<: *numbered
