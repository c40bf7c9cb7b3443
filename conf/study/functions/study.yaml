title: Curves through scatterplots
description: >
  Each of 169 people drew the function that they saw in each of up to 24 scatterplots, which had 6 or 24 points. The
  plots were the same for everybody, so each plot is one condition. A drawing is stored as 40 points, and Thali reads it
  off at every step of 0.1 in x that it spans.
citation: Little, Shiffrin & Laham (2024), from the repository knowlabUnimelb/FUNCTION_ESTIMATION.

kind: function
conditions:
  plots:
    for_each: plot
    train:
      path: function_estimation_stimuli.dat
      beside: human
      header: [subject, plot, x, y, points, scale, degree]
      distinct: [x, y]
test: {from: -1, to: 1, step: 0.1}

human:  # Thali does not include function_estimation_responses.dat. Give its path as human.path.
  header: [subject, plot, x, y]
  columns: {participant: subject, condition: plot, x: x, response: y}
  resample: true
