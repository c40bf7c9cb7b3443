# A Chinese restaurant process mixture. Its keys are the arguments of this class.
_target_: thali.model.mixtures.CRPMixture
