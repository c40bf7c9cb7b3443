title: Thirteen judges
description: >-
  These are the votes of 13 judges of the United States Supreme Court in 1,596 cases. A vote is missing where the
  judge did not sit. The published form is a chain, from liberal to conservative.
  The file is not part of Thali, and `data.path` names its folder.
citation: Kemp & Tenenbaum (2008), through the repository brendenlake/structural-sparsity (MIT licence).

kind: table
data: {}
conditions:
  judges:
    train: {path: judges.mat, beside: data, table: data, row_names: names, missing: [inf]}
