title: Alien figures, in pixels
description: >
  People saw one to six examples of each of several concepts, and said which other figures belong with them. Each figure
  is built of up to three parts. Each of the 31 concepts was shown with five choices of parts, which gives 155 training
  sets, named as CONCEPT_CHOICE. The images are not those that people saw. They are silhouettes that were rebuilt for
  Thali from the authors' geometry, in which the order of the attachments is an assumption.
citation: Zhou, Feinman & Lake, from the repository yanlizhou/CompositionalDiversity (MIT licence).

images:
  library: {name_arrays: [prims, code]}  # Thali does not include the images. Give their file as data.path.
  background: 0

conditions:
  sets:
    for_each: set
    train:
      same_as: human
      distinct: set
      split: {zoo_type: '[A-D][A-D\d]*\+\d+'}
      look_up: [prims, zoo_type]
      names: zoo_type
    test:
      same_as: human
      distinct: [prims, test_type]
      look_up: [prims, test_type]
      names: test_type

human:  # Thali does not include human_data_categorization_exp.csv. Give its path as human.path.
  columns: {participant: PID, condition: set, item: test_type}
  derive:
    set: {text: "{zoo_id}_{seed_id}"}
