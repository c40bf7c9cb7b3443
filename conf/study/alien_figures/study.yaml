title: Alien figures
description: >
  People saw one to six examples of each of several concepts, and said which other figures belong with them. Each figure
  is built of up to three parts. The file has codes in place of pictures. For example, AB1C0+90 is part A, with B at
  attachment 1 and C at attachment 0, turned by 90 degrees. The binary coding is Thali's own: one bit for each part in
  each place, for each attachment and for each rotation. That coding cannot express the figures' shapes, or that two
  parts are the same.
citation: Zhou, Feinman & Lake, from the repository yanlizhou/CompositionalDiversity (MIT licence).

kind: table
table:
  columns: {part1: tags, part2: tags, attachment2: tags, part3: tags, attachment3: tags, rotation: tags}
  names: figure

data:
  derive:
    part1: {of: figure, extract: '^([A-D])'}
    part2: {of: figure, extract: '^.([A-D])'}
    attachment2: {of: figure, extract: '^.[A-D](\d)'}
    part3: {of: figure, extract: '^.[A-D]\d([A-D])'}
    attachment3: {of: figure, extract: '^.[A-D]\d[A-D](\d)'}
    rotation: {of: figure, extract: '\+(\d+)$'}

conditions:
  concepts:
    for_each: zoo_id
    train: {same_as: human, distinct: zoo_id, split: {zoo_type: '[A-D][A-D\d]*\+\d+'}, derive: {figure: zoo_type}}
    test: {same_as: human, distinct: test_type, derive: {figure: test_type}}

human:  # Thali does not include human_data_categorization_exp.csv. Give its path as human.path.
  columns: {participant: PID, condition: zoo_id, item: test_type}
