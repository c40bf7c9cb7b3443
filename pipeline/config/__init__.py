"""From a command line and YAML files to the cells of a grid, each with its model and settings."""
