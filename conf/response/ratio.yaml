# How much better than independent pixels the model explains an image, as a share of the best item's ratio.
_target_: thali.analysis.inputs.Response
reference: best
background: pixels
