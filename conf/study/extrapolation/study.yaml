title: Extrapolating a function
description: >-
  The learner sees 21 points with x from 30 to 70, and is asked about x from 0 to 100. The functions are
  y = 2.2 x + 30, y = 200 (1 − exp(−x / 25)) and y = 210 − (x − 50)² / 12. A curve's bend is its height at 50 above the
  straight line between its ends at 0 and 100. The points and the effects' bounds are Thali's own, and there are no
  human data.
citation: >-
  After DeLosh, Busemeyer & McDaniel (1997), as presented in Gershman's 2014 lecture on structure learning (Center for
  Brains, Minds and Machines).

kind: function
conditions:
  linear: {train: linear.csv}
  exponential: {train: exponential.csv}
  quadratic: {train: quadratic.csv}
test: {from: 0, to: 100, step: 2}

# The control and the least sizes are Thali's own choices.
control: exemplar
effects:
  learns_the_curves:
    description: Among the training points, the predictions for both curves are within 3 of the truth.
    all:
      - {greater: {condition: exponential, item: "30", quantity: mean}, than: 136.8}
      - {greater: 142.8, than: {condition: exponential, item: "30", quantity: mean}}
      - {greater: {condition: exponential, item: "50", quantity: mean}, than: 169.9}
      - {greater: 175.9, than: {condition: exponential, item: "50", quantity: mean}}
      - {greater: {condition: exponential, item: "70", quantity: mean}, than: 184.8}
      - {greater: 190.8, than: {condition: exponential, item: "70", quantity: mean}}
      - {greater: {condition: quadratic, item: ["30", "70"], quantity: mean}, than: 173.7}
      - {greater: 179.7, than: {condition: quadratic, item: ["30", "70"], quantity: mean}}
      - {greater: {condition: quadratic, item: "50", quantity: mean}, than: 207}
      - {greater: 213, than: {condition: quadratic, item: "50", quantity: mean}}
  extends_the_line:
    description: At both ends the prediction is within 10 of the true line, whose values there are 30 and 250.
    all:
      - {greater: &line_start {condition: linear, item: "0", quantity: mean}, than: 20}
      - {greater: 40, than: *line_start}
      - {greater: &line_end {condition: linear, item: "100", quantity: mean}, than: 240}
      - {greater: 260, than: *line_end}
  underestimates_the_exponential:
    description: The predicted exponential bends the right way, by between 10% and 90% of the true bend of 74.8.
    all:
      - greater: &exponential_bend
          difference:
            - {condition: exponential, item: "50", quantity: mean}
            - {average: {condition: exponential, item: ["0", "100"], quantity: mean}}
        than: 7.5
      - {greater: 67.3, than: *exponential_bend}
  underestimates_the_quadratic:
    description: The predicted quadratic bends the right way, by between 10% and 90% of the true bend of 208.3.
    all:
      - greater: &quadratic_bend
          difference:
            - {condition: quadratic, item: "50", quantity: mean}
            - {average: {condition: quadratic, item: ["0", "100"], quantity: mean}}
        than: 20.8
      - {greater: 187.5, than: *quadratic_bend}
  keeps_falling:
    description: Beyond the training points the predicted quadratic keeps falling, and does not turn back to their mean.
    least_size: 2.5
    all:
      - greater: {condition: quadratic, item: "30", quantity: mean}
        than: {condition: quadratic, item: "0", quantity: mean}
      - greater: {condition: quadratic, item: "70", quantity: mean}
        than: {condition: quadratic, item: "100", quantity: mean}
