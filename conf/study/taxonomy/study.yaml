title: A tree of categories from labelled objects
description: >-
  There are 48 objects of eight kinds, in a tree of three levels. Each of the tree's 14 categories has three features,
  which are on for its members. One entry in twenty is flipped. Each object comes with one label, of any level, and the
  learner is told nothing of how the labels relate. No trout is ever called an animal. A test item is a kind's prototype
  with a label. The stimuli are Thali's own, and there are no human data.
citation: After Gershman's 2014 lecture on structure learning (Center for Brains, Minds and Machines).

kind: table
table:
  columns: {label: categorical}
  others: binary
  target: label
conditions:
  labelled:
    train: objects.csv
    truth:
      kingdom: {path: tree.csv, names: name, column: kingdom}
      family: {path: tree.csv, names: name, column: family}
      kind: {path: tree.csv, names: name, column: kind}
test: questions.csv

# The control and the least sizes are Thali's own choices.
control: exemplar
least_size: 0.01
effects:
  rebuilds_the_tree:
    description: Each level of the learned tree groups the objects as that level of the true tree does.
    least_size: 0
    greater:
      - {truth: kingdom, partition: level 1}
      - {truth: family, partition: level 2}
      - {truth: kind, partition: level 3}
    than: 0.9
  labels_nest:
    description: For each kind, the three labels on its path are all more probable than those that branch off it.
    all:
      - greater: {item: [finch_as_animal, finch_as_bird, finch_as_finch], quantity: probability}
        than: {item: [finch_as_plant, finch_as_fish, finch_as_owl], quantity: probability}
      - greater: {item: [owl_as_animal, owl_as_bird, owl_as_owl], quantity: probability}
        than: {item: [owl_as_plant, owl_as_fish, owl_as_finch], quantity: probability}
      - greater: {item: [trout_as_animal, trout_as_fish, trout_as_trout], quantity: probability}
        than: {item: [trout_as_plant, trout_as_bird, trout_as_shark], quantity: probability}
      - greater: {item: [shark_as_animal, shark_as_fish, shark_as_shark], quantity: probability}
        than: {item: [shark_as_plant, shark_as_bird, shark_as_trout], quantity: probability}
      - greater: {item: [oak_as_plant, oak_as_tree, oak_as_oak], quantity: probability}
        than: {item: [oak_as_animal, oak_as_flower, oak_as_pine], quantity: probability}
      - greater: {item: [pine_as_plant, pine_as_tree, pine_as_pine], quantity: probability}
        than: {item: [pine_as_animal, pine_as_flower, pine_as_oak], quantity: probability}
      - greater: {item: [rose_as_plant, rose_as_flower, rose_as_rose], quantity: probability}
        than: {item: [rose_as_animal, rose_as_tree, rose_as_daisy], quantity: probability}
      - greater: {item: [daisy_as_plant, daisy_as_flower, daisy_as_daisy], quantity: probability}
        than: {item: [daisy_as_animal, daisy_as_tree, daisy_as_rose], quantity: probability}
  inherits_a_label:
    description: >-
      A trout is taken for an animal more readily than for anything off its path, although no trout was ever called an
      animal.
    greater: {item: trout_as_animal, quantity: probability}
    than:
      quantity: probability
      item: [trout_as_plant, trout_as_bird, trout_as_tree, trout_as_flower, trout_as_finch,
             trout_as_owl, trout_as_shark, trout_as_oak, trout_as_pine, trout_as_rose, trout_as_daisy]
