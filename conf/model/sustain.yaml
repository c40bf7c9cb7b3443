# Clusters that are recruited after mistakes. Its keys are the arguments of this class.
_target_: thali.model.baselines.SUSTAIN
