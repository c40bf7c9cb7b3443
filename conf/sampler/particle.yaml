# A particle filter over the training objects, in presentation order.
_target_: thali.model.Particle
