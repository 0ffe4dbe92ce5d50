"""The questions and answers so far, for both learners.

A learner's whole state follows from its `dataset`, its settings and a list of `events`. The
`ledger` applies them, with the `labels` as codes and every labeller's `answers`. `base` checks
users' calls and turns them into events; `saving` appends those to a file in `storage`, and loading
replays them.
"""
