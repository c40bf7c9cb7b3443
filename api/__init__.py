"""Sweep nonparametric Bayesian models of cognition and fit them to people."""
