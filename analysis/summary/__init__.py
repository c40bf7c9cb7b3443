"""The summary tables of a run, from a batch of its cells and their stored rows.

Read `tables`, which calls the rest, and `layout`, which stacks the stored draws into arrays. Then, by subject:

- The posterior: `posterior`, `evidence`, `series`, `features`, `patterns`, `partitions` and `forms`.
- Predictions: `predictions`, `answers`, `choices`, `forecasts` and `held_out`.
- People: `human`, `fit`, `arguments` and `leave_one_out`.
- Effects: `measures`, `effects`, and `control`, whose tasks `variants` tells from the model's.
- Extending chains: `unsettled` says which need it, and `lengths` how long they became.
- For the reader: `findings`, and the exports `spreadsheet` and `arviz`.
"""
