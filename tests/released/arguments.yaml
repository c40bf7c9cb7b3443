kind: table
conditions:
  made_up:
    train:
      header: [a, b, c, d, e]
      rows: {ash: [1, 1, 0, 0, 1], elm: [1, 1, 0, 1, 1], fir: [0, 1, 1, 0, 0], yew: [0, 0, 1, 1, 0]}
arguments:
  - {premises: [ash], conclusion: elm}
  - {premises: [ash, fir], conclusion: all}
