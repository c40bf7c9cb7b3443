# For ratings that fall as the probability rises, such as those of novelty.
_target_: thali.analysis.inputs.Response
link: falling
