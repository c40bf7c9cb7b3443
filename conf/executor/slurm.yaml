# One Ray cluster over all the nodes of the Slurm allocation in which the command runs.
name: slurm
