"""A condition's training objects and test items, for each kind of study.

`design` gathers each condition's rows. Then there is a reader for each kind:

- `images`, with `image_sets` (files to stacks), `pictures`, `ink` (which tone is the figure), `shrink`, `pieces`,
  `look_up` (images that a table names) and `labels`.
- `table`, with `column_types`.
- `relation`, with `links`.
- `function`.
- `similarity`, with `similarity_checks`.

`hold_out` then hides part of the training data, for models to predict. `arguments`, with `entities`, reads test items
that ask about a new property of the training objects.
"""
