"""Which parameters matter to each output of a run, and where in parameter space each effect holds."""
