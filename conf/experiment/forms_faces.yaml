# Finds the form of Kemp & Tenenbaum's faces. Name the folder of the data in data.path.
defaults:
  - override /model: forms

study: forms_faces
