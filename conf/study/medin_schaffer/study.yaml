name: medin_schaffer
title: Categories without a rule
description: >
  In each of two experiments 32 people learned two categories of items with four binary dimensions, and then judged old
  and new items. Every test item here asks for the probability of category A. The human means are the published ones.
  Those of Experiment 1 are ratings from 1 to 6, which Thali rescales to run from 0 to 1. The file means.csv has them on
  both scales. The effects are in Thali's own words.
citation: >
  Medin, D. L., & Schaffer, M. M. (1978). Context theory of classification learning. Psychological Review 85.
  The model is that of Anderson, J. R. (1991). The adaptive nature of human categorization. Psychological Review 98.

kind: table
table:
  columns: {d1: binary, d2: binary, d3: binary, d4: binary, category: [B, A]}
  target: category
conditions:
  experiment_1: {train: train_1.csv, test: test_1.csv}
  experiment_2: {train: train_2.csv, test: test_2.csv}
human: means.csv

# The control and the least sizes are Thali's own choices.
control: exemplar
least_size: 0.01
effects:
  most_like_a:
    description: In Experiment 1, 1111 is the item most likely to be put in category A.
    greater: {condition: experiment_1, item: "1111", quantity: probability}
    than:
      condition: experiment_1
      item: ["1010", "0101", "1011", "0100", "0111", "1101", "1110", "1000", "0010", "0001", "0000"]
      quantity: probability
  least_like_a:
    description: In Experiment 1, 0000 is the item least likely to be put in category A.
    greater:
      condition: experiment_1
      item: ["1010", "0101", "1011", "0100", "0111", "1101", "1110", "1000", "0010", "0001", "1111"]
      quantity: probability
    than: {condition: experiment_1, item: "0000", quantity: probability}
  unseen_prototype:
    description: >-
      In Experiment 2, the unseen prototype 1111 is more likely to be put in category A than any other new item.
    greater: {condition: experiment_2, item: "1111", quantity: probability}
    than:
      condition: experiment_2
      item: ["1001", "0101", "0011", "1000", "0010", "0100"]
      quantity: probability
