_target_: thali.model.baselines.RawCovariance
