title: Conditioning and extinction
description: >
  On each of 50 trials, 56 people saw one of two cues and rated from 0 to 100 how much they expected the outcome. The
  outcome followed one cue, CS+, on 7 of the first 29 trials, and never after that. It never followed the other cue.
  Everybody saw the trials in the same order. The file has no column of contexts, so the model sees only the cue and the
  outcome. The blocks of five trials are Thali's own, and are used to draw learning curves.
citation: Norbury et al., the pilot of their latent-cause study of PTSD, from the repository agnesnorbury/latent-cause-PTSD.

kind: table
table:
  columns: {cue: [CS+, CS-], US: binary}
  target: US

human:  # Thali does not include pilot_raw_data_long.csv. Give its path as human.path.
  trials: ratings
  columns: {participant: subID, trial: trial, response: CR, group: cue, block: block}
  derive:
    cue: {of: CS, map: {1: CS+, 2: CS-}}
    block: {of: trial, add: 4, quotient: 5}
