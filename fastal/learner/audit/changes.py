"""What each event does to an audit.

An audit's proof needs the labels under test, and what counts as an error, to be fixed before its
draws are seen. `RULES` says for every event whether that still holds afterwards.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class Effect(IntEnum):
    """What becomes of an audit, from the mildest to the most severe."""

    KEEP = 0
    RETEST = 1
    """Its draws now judge another model, which gets the next share of δ."""
    SEAL = 2
    """What it has proved stands, but its draws prove nothing more."""
    SUSPEND = 3
    """It counts for nothing, unless the late class that caused this goes away again."""
    END = 4
    """It is over. A uniform audit that has no answers yet goes on, as nobody has seen its draws."""
    DISCARD = 5
    """It is over even with no answers yet, as the sheets that are out could not count.

    If the event itself brings back every draw that was out, none is left, and this is `END`.
    """


class Rule(NamedTuple):
    """An event's effect on a goal's audit and on the uniform one, running or finished.

    A uniform audit is finished once `Learner.auto_label` has certified some labels. It can be
    running too, since it may be enlarged.
    """

    goal_running: Effect
    goal_finished: Effect
    uniform_running: Effect
    uniform_finished: Effect


KEEP, RETEST, SEAL, SUSPEND, END, DISCARD = Effect

# A key is an event's kind, or that and a special case which also applies.
# fmt: off
RULES = {
    # Handing rows out changes no label. A drawn row counts as wrong until it has an answer.
    "ask":                          Rule(KEEP, KEEP, KEEP, KEEP),
    "audit":                        Rule(KEEP, KEEP, KEEP, KEEP),
    "skip":                         Rule(KEEP, KEEP, KEEP, KEEP),
    "release":                      Rule(KEEP, KEEP, KEEP, KEEP),
    "review":                       Rule(KEEP, KEEP, KEEP, KEEP),
    "end_review":                   Rule(KEEP, KEEP, KEEP, KEEP),
    "certify":                      Rule(KEEP, KEEP, KEEP, KEEP),
    # A goal tests frozen labels by each row's least favourable answer, so new answers are safe.
    "tell":                         Rule(KEEP, KEEP, KEEP, KEEP),
    "withdraw":                     Rule(KEEP, KEEP, KEEP, KEEP),
    "tell: training rows":          Rule(KEEP, KEEP, RETEST, KEEP),
    "withdraw: training rows":      Rule(KEEP, KEEP, RETEST, KEEP),
    "tell: audit corrected":        Rule(KEEP, KEEP, KEEP, END),
    "withdraw: audit corrected":    Rule(KEEP, KEEP, KEEP, END),
    # These may have learned from the audit's answers, and the uniform audit tests the live model.
    "tell: unasked rows":           Rule(KEEP, KEEP, END, KEEP),
    "hints":                        Rule(KEEP, KEEP, END, KEEP),
    "features":                     Rule(KEEP, KEEP, END, KEEP),
    "add: with hints":              Rule(KEEP, KEEP, END, KEEP),
    # No draw could reach an added row, so a goal counts it as wrong.
    "add":                          Rule(KEEP, KEEP, RETEST, KEEP),
    # The right label of a row may now be another than its answer gave.
    "add_class":                    Rule(KEEP, KEEP, KEEP, KEEP),
    "add_class: late class":        Rule(SUSPEND, SUSPEND, DISCARD, END),
    "tell: late class":             Rule(SUSPEND, SUSPEND, DISCARD, END),
    "tell: first use":              Rule(KEEP, KEEP, KEEP, END),
    "drop_class":                   Rule(END, END, DISCARD, END),
    "doubt":                        Rule(END, END, DISCARD, END),
    # Another class than the sought one can only make the rows to find fewer.
    "add_class: in a search":       Rule(KEEP, KEEP, DISCARD, END),
    "tell: in a search":            Rule(KEEP, KEEP, DISCARD, END),
    # Merged classes can only have fewer errors, but the draws may have suggested the merge.
    "rename_class":                 Rule(KEEP, KEEP, RETEST, KEEP),
    "rename_class: merge":          Rule(END, SEAL, END, KEEP),
    "rename_class: merge of tags":  Rule(END, END, END, END),
    "rename_class: in a search":    Rule(KEEP, KEEP, END, KEEP),
    "rename_class: of the sought":  Rule(END, END, END, KEEP),
    # One test serves every error rate, but only for one meaning of "error".
    "goal":                         Rule(KEEP, KEEP, RETEST, KEEP),
    "goal: another loss":           Rule(END, END, RETEST, KEEP),
    "goal: another tolerance":      Rule(END, END, RETEST, END),
    "freeze":                       Rule(END, END, KEEP, KEEP),
}
# fmt: on


def rule_for(kind: str, cases: Iterable[str]) -> Rule:
    """Give the most severe effects among an event's kind and its special cases."""
    rules = [RULES[kind], *(RULES[f"{kind}: {case}"] for case in cases)]
    return Rule(*map(max, zip(*rules, strict=True)))
