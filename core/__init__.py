"""What the models, the analysis and the pipeline all share. It imports nothing else of Thali.

Read `objects` for the stimuli that a model learns from, `study` for conditions and effects, and `validate` for the
checks that every argument goes through. `caches` finds a private folder for what can be worked out again.
"""
