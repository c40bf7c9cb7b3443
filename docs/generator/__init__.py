"""Writes the parts of the reference that come from the source. `make docs` runs it.

A page marks each such part with `<!-- generated: NAME -->` and `<!-- end -->`, and the rest of it is written by hand.
`pages` fills those blocks, from `defaults` (the keys that the source has), `blocks` and `python_api`.
"""
