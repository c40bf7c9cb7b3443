_target_: thali.model.baselines.TransformedExemplar
