"""Metropolis-Hastings moves, one to a file. Each takes the state and a random stream, and says whether it moved."""
