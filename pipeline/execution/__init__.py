"""Running tasks, in this process or on Ray.

Work is done in slices of a few seconds. A slice returns the tasks that it finished and the state of one that it did
not, so workers need no file system, a stop loses nothing, and a lost worker costs one slice.
"""
