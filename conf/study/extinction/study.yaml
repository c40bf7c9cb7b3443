title: Conditioning and extinction
description: >
  On each of 50 trials, 56 people saw one of two cues and rated from 0 to 100 how much they expected the outcome. It
  followed one cue, CS+, on 7 of the first 29 trials, and never after; it never followed the other. All saw the same
  order. The file has no column of contexts, so the model sees only the cue and the outcome. The blocks of five trials
  are Thali's own, for drawing curves.
citation: Norbury et al., the pilot of their latent-cause study of PTSD, from the repository agnesnorbury/latent-cause-PTSD.

kind: table
table:
  columns: {cue: [CS+, CS-], US: binary}
  target: US

human:  # give human.path=pilot_raw_data_long.csv
  trials: ratings
  columns: {participant: subID, trial: trial, response: CR, group: cue, block: block}
  derive:
    cue: {of: CS, map: {1: CS+, 2: CS-}}
    block: {of: trial, add: 4, quotient: 5}
