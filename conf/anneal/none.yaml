_target_: thali.model.Anneal
schedule: none
start: 1
