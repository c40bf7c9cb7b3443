_target_: thali.model.baselines.SimilarityCoverage
