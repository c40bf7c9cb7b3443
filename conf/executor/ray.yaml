# A Ray of its own on this machine, or with `address` a running cluster.
name: ray
