title: Fourteen colours
description: >-
  Each of 14 colours, named by its wavelength in nanometres, has 2,000 real-valued features, which were probably drawn
  from rated similarities. The published form is a ring.
  The file is not part of Thali, and `data.path` names its folder.
citation: Kemp & Tenenbaum (2008), through the repository brendenlake/structural-sparsity (MIT licence).

kind: table
data: {}
conditions:
  colours:
    train: {path: colors.mat, beside: data, table: data, row_names: names}
