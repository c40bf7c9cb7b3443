"""`thali fit` and `thali recover`: which cells to simulate, and the way from the store to their tables."""
