title: Curves through scatterplots
description: >
  169 people each drew the function that they saw in up to 24 scatterplots, of 6 or 24 points. All saw the same 24, so
  each is one condition. A drawing is stored as 40 points; Thali reads it off at every 0.1 of x that it spans.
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

human:  # give human.path=function_estimation_responses.dat
  header: [subject, plot, x, y]
  columns: {participant: subject, condition: plot, x: x, response: y}
  resample: true
