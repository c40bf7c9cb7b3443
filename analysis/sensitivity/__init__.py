"""Which parameters matter to each output of a run, and where in parameter space each effect holds.

Read in this order: `design` chooses the points, `outputs` names what a run gives at each, `indices` and `regions` are
the two analyses, and `tables` joins them.
"""
