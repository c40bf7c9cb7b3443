title: Thirty-three animals
description: >-
  Each of 33 animals has or lacks each of 102 features. The published form is a tree.
  The file is not part of Thali, and `data.path` names its folder.
citation: Kemp & Tenenbaum (2008), through the repository brendenlake/structural-sparsity (MIT licence).

kind: table
data: {}
conditions:
  animals:
    train: {path: animals_33x102.csv, beside: data}
