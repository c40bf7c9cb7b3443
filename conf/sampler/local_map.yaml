# Each object joins its most probable cluster, for good. For crp_mixture and latent_cause.
_target_: thali.model.LocalMAP
