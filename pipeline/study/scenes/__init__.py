"""Scenes that are generated from an inventory of chunks, afresh for each replicate.

Read `conditions`, which calls the rest. A `layout` says which shapes lie where. `inventory` reads a condition's chunks
and kinds of scene, `placing` puts a scene's chunks on the grid, `displays` makes the test items that the choices ask
for, and `shapes` gives each letter a picture.
"""
