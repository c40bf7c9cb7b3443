# Finds the form of Kemp & Tenenbaum's colours. Name the folder of the data in data.path.
defaults:
  - override /model: forms

study: forms_colours
