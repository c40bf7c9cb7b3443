"""People's responses, matched to a study's conditions and items.

`files` opens the tables and filters them. `responses` reads ratings, choices and published means, using `layout` to
find the columns and `names` to match the items. `curves` reads drawn functions, and `trials` reads responses that
were given trial by trial during learning.
"""
