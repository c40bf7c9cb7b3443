"""Fitting models to people from stored simulations: estimates, comparisons and recovery."""
