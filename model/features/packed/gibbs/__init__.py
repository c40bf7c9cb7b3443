"""The published Gibbs updates. Read them in the order of a sweep: `rows`, `singletons`, `images`, `parameters`."""
