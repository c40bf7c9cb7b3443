name: crosscat
title: Two ways to sort the same things
description: >
  Thirty-six invented creatures are of four kinds and live in three habitats, with three creatures for each combination.
  Each of 24 body features marks one kind. Each of 24 habits marks one habitat, but in `few_habits` only 6 of the habits
  are observed. Every entry of the table was flipped with probability 0.03. The stimuli and effects are Thali's own, and
  there are no human data.
citation: >
  After Shafto, P., Kemp, C., Mansinghka, V., & Tenenbaum, J. B. (2011). A probabilistic model of cross-categorization.
  Cognition 120.

kind: table
table: {others: binary}
conditions:
  few_habits:
    train: few_habits.csv
    truth:
      kind: {path: truth.csv, names: name, column: kind}
      habitat: {path: truth.csv, names: name, column: habitat}
  all_habits:
    train: all_habits.csv
    truth:
      kind: {path: truth.csv, names: name, column: kind}
      habitat: {path: truth.csv, names: name, column: habitat}

# The control is Thali's own choice. Each effect's bound already states a size.
control: crp_mixture
effects:
  both_views_are_found:
    description: One view sorts the creatures by kind and another by habitat.
    greater: {condition: [few_habits, all_habits], truth: [kind, habitat]}
    than: 0.8
  a_mixture_finds_one_grouping:
    description: >-
      A plain mixture with its default settings finds one grouping, which is kind in "few_habits" and habitat in
      "all_habits".
    greater:
      - {condition: few_habits, truth: kind, with: {model: crp_mixture}}
      - {condition: all_habits, truth: habitat, with: {model: crp_mixture}}
    than: 0.8
  a_mixture_misses_the_other:
    description: The plain mixture's one partition says almost nothing about the other grouping.
    by_construction: The two groupings are fully crossed, so a partition that matches one cannot match the other.
    greater: 0.2
    than:
      - {condition: few_habits, truth: habitat, with: {model: crp_mixture}}
      - {condition: all_habits, truth: kind, with: {model: crp_mixture}}
