# This process, one task at a time: for debugging and notebooks.
name: local
