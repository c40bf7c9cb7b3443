# For ratings that follow −log P(item), such as those of complexity.
_target_: thali.analysis.inputs.Response
link: surprisal
denominator: false
