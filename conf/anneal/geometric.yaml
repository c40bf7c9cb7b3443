_target_: thali.model.Anneal
schedule: geometric
start: 20
