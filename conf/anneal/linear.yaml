_target_: thali.model.Anneal
schedule: linear
start: 20
