# Plain processes on this machine, with no Ray.
name: processes
