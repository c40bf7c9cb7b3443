# Finds the forms of four of Kemp & Tenenbaum's domains, each into a folder of its own.
# To download the data and run them, once the animals' table is in the same folder:
#   thali data get forms
#   thali run experiment=forms data.path=data/forms
experiments: [forms_judges, forms_colours, forms_faces, forms_animals]
