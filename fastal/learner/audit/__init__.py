"""Bounding the error of predicted labels from randomly drawn answers, whatever the model.

Every certificate rests on the sequential test in `evidence`. For one of the `goals`, `goal_state`
freezes the predictions and follows a `weighted` audit, which draws risky rows more often. The
`planner` decides when to start it, from a `plan` and the model's track `record`. The `uniform`
audit, which users draw by hand, measures `accuracy` and certifies the most confident predictions
at one of several `cutoffs`. `changes` says which events end an audit.

A row's *loss* says how wrong its prediction is, from 0 to 1, and its *risk* is the loss that the
model expects. *δ* (delta) is the allowed probability of a false certificate. The *excess* is the
smallest total loss that would miss the goal, which is the null hypothesis of the test. An answer
is *in doubt* if its labeller is distrusted or it predates a late class.
"""
