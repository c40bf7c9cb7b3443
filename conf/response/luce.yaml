# The exponentiated Luce rule.
_target_: thali.analysis.inputs.Response
