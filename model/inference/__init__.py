"""Inference that serves any model. `learners` runs many particle filters side by side, for fitting people."""
