title: Six types of category
description: >
  Each of 120 people learned two of Shepard, Hovland and Jenkins's six ways to sort eight objects of three binary
  dimensions into two categories. They chose a category on every trial and were then told the right one, for 400 trials
  or until they made no more errors. The model sees each person's own order of trials, and starts each problem afresh.
  The file pads a finished problem to 400 trials. Learning curves count the padding as correct, and no fit scores it.
citation: >
  Nosofsky, R. M., Gluck, M. A., Palmeri, T. J., McKinley, S. C., & Glauthier, P. (1994), through the R package
  sixproblems (GPL, version 2 or later).

kind: table
table:
  columns: {first: binary, second: binary, third: binary, category: binary}
  target: category

human:  # Thali does not include nosof94tld.rda. Give its path as human.path.
  trials: choices
  padding: true
  columns: {response: resp, session: subj, group: problem, block: block}
  derive:
    participant: {of: subj, quotient: 10}
    problem: {text: "type {type}"}
    first: {of: logstim, add: -1, bit: 2}
    second: {of: logstim, add: -1, bit: 1}
    third: {of: logstim, add: -1, bit: 0}
    category: {of: cat, fill: [type, logstim]}
