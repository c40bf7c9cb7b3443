_target_: thali.model.Anneal
schedule: logarithmic
start: 20
