"""The budgeted learner's model: a blend whose weights are learned from held-out labels.

`scaling` puts any pool's columns on one scale. `fitting` fits each member to the task's
responses: kernel ridge, a forest, logistic regression and the user's hints. `blend` weighs them
by how well they predict labels that they did not see. While labels are few, `unlabelled` adds what
the pool's shape shows. The result is a `Predictor`, which is plain arrays and holds no pool.
"""
