"""People's responses, matched to a study's conditions and items.

`files` opens the tables and filters them, `people` says whose a row is, and `answers` what a response's entry means.
`responses` reads ratings, choices and published means, using `layout` to find the columns and `names` to match the
items. `curves` reads drawn functions. `trials` reads responses that were given trial by trial during learning, which
`trial_rows` gathers and `sequences` puts in order. `covariates` reads what is known of each person. `doubts` and
`copies` name likely slips in what was read.
"""
