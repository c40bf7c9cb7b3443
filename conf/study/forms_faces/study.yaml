title: Sixteen faces
description: >-
  Each of 16 faces has 2,000 real-valued features, which were probably drawn from their similarities. The published
  form is a grid.
  The file is not part of Thali, and `data.path` names its folder.
citation: Kemp & Tenenbaum (2008), through the repository brendenlake/structural-sparsity (MIT licence).

kind: table
data: {}
conditions:
  faces:
    train: {path: faces.mat, beside: data, table: data, row_names: names}
