"""The budgeted learner: the fewest labels for a whole pool, to a proven error rate.

`Learner` records every step as an event, and passes it to the parts that it holds: the `inputs`;
the `current` model, which a `trainer` fits and chooses batches by (`model`, `policy`); the `team`
of labellers; and, in `audit`, the goal and the uniform audit. `tasks` says what a label is.
"""
