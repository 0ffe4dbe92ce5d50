"""How the budgeted learner chooses a batch: it eliminates, as the paper does, then diversifies.

`shortlist` keeps the distinct rows that a model is least sure of. `batches` picks among them,
each time the row whose label would tell the most about the others. `classes`, `variance` and `rare`
put these together for the tasks, and `guided` for a classifier that the user brings.
"""
