"""The labels that most deserve a second look, and the labeller who gives too many of them."""

import numpy as np

from ..history.answers import UNNAMED
from ..history.ledger import LABELLED
from .audit.goal_state import GoalState
from .current import CurrentModel
from .labelling import Labelling
from .tasks import Regression
from .team import Team

DOUBTED_ODDS = 5.0
"""A doubted person's label is taken for so many times as likely to be wrong as another's."""

SLIP = 0.1
"""The chance that an answer is a slip, by which each further answer for or against counts."""

ODD_SHARE = 0.05
"""The share of labels that count as odd. Any more would be mostly honest labels of hard rows."""

N_COMPARED = 400
"""People are compared within runs of so many answers, as later rows are harder than early ones."""

CARELESS_SCORE = 3.5
"""The z-score at which a labeller is named. Chance reaches this about once in 4,000 looks."""

LATE_CHANCE = 0.1
"""An old label is asked for again if a late class is this likely. An audit covers the others."""


def _held_out(model: CurrentModel) -> tuple[np.ndarray, np.ndarray]:
    """List the labelled rows, and each one's outputs from a model that lacked its label."""
    rows, held_out = model.ledger.rows(LABELLED), model.fitted().held_out
    outputs, is_held = np.empty((len(rows), held_out.shape[1])), model.is_held[rows]
    outputs[~is_held] = held_out
    if is_held.any():
        outputs[is_held] = model.apply(np.asarray, rows[is_held])
    return rows, outputs


def due_for_review(goal: GoalState, by: str | None) -> np.ndarray:
    """List the rows that wait for this person's second opinion: the goal's, then the overlap's."""
    awaited = goal.to_check()
    shared = np.setdiff1d(goal.team.due_second_opinions(), awaited)
    return goal.team.open_to(np.append(awaited, shared), by)


def to_ask_again(model: CurrentModel, goal: GoalState, by: str | None) -> np.ndarray:
    """List the labelled rows that `Learner.ask` hands out again."""
    team = goal.team
    due = due_for_review(goal, by) if by else team.open_to(goal.to_check(), None)
    if by in team.doubted:
        return due
    suspect = np.array([row for row in model.outliers() if row not in team.reviewed], np.int64)
    if goal.goal:
        suspect = np.append(suspect, _may_have_late_class(model, team))
    return np.append(due, np.setdiff1d(team.open_to(suspect, None), due))


def _may_have_late_class(model: CurrentModel, team: Team) -> np.ndarray:
    """List the rows with only an outdated answer that the model could see in a late class."""
    names = {late.name for late in team.late.relevant()}
    columns = [i for i, name in enumerate(model.training.classes) if name in names]
    if not (columns and model.can_judge and len(unchecked := team.unchecked())):
        return np.empty(0, np.int64)
    rows, outputs = _held_out(model)
    given = Labelling.from_answers(model.task, model.ledger, rows, model.training.classes).targets
    has_one = np.isin(given, columns) if given.ndim == 1 else given[:, columns].all(axis=1)
    answers = model.ledger.answers()
    outdated = np.intersect1d(unchecked, answers.rows[team.late.is_outdated(answers)])
    is_likely = outputs[:, columns].sum(axis=1) > LATE_CHANCE
    return np.intersect1d(outdated, rows[is_likely & ~has_one])


def _oddness(model: CurrentModel) -> tuple[np.ndarray, np.ndarray]:
    """List the labelled rows, and the log odds against each label by a model that lacked it."""
    ledger, task, (rows, outputs) = model.ledger, model.task, _held_out(model)
    given = Labelling.from_answers(task, ledger, rows, model.training.classes).targets
    if isinstance(task, Regression):
        return rows, np.abs(given - outputs[:, 0]) / outputs[:, 1]
    is_class = given.ndim == 1
    # The column of zeros is for a class that only held-out rows have.
    risks = task.expected_loss(given, np.c_[outputs, np.zeros(len(rows))] if is_class else outputs)
    risks = risks.clip(1e-9, 1 - 1e-9)
    # An honest label is at least among the likelier classes.
    n_likelier = (outputs > (1 - risks + 1e-9)[:, None]).sum(axis=1) if is_class else 0
    return rows, np.log(risks / (1 - risks) * (1 + n_likelier))


def ranked_suspects(model: CurrentModel, team: Team) -> np.ndarray:
    """List the labelled rows, those likeliest to be wrong first, by the model and other answers."""
    (rows, log_odds), (n_for, n_against) = _oddness(model), team.support()
    log_odds += np.log(SLIP) * (n_for - 1 - n_against)
    log_odds += np.log(DOUBTED_ODDS) * np.isin(rows, team.unchecked())
    # A label that two people agree on has had its second look, whatever the model thinks.
    return rows[np.lexsort((-log_odds, n_for - n_against > 1))]


def careless_labeller(model: CurrentModel, team: Team) -> str | None:
    """Name anyone, not yet doubted, who gives odd labels far more often than the others do."""
    ledger, answers = model.ledger, team.trusted_answers()
    answers = answers.take(np.sort(np.unique(answers.rows, return_index=True)[1]))
    is_current = answers.codes == ledger.codes[answers.rows]
    answers = answers.take(is_current & (answers.labellers != UNNAMED))
    if len(np.unique(answers.labellers)) < 2:
        return None
    rows, log_odds = _oddness(model)
    log_odds = log_odds[np.searchsorted(rows, answers.rows)]
    is_odd = log_odds > np.quantile(log_odds, 1 - ODD_SHARE)
    excess, variance = np.zeros((2, len(ledger.labellers)))
    for run in np.array_split(np.arange(len(is_odd)), len(is_odd) // N_COMPARED + 1):
        # Among equally careful people, each one's odd labels are a binomial share of everyone's.
        who, n_odd = answers.labellers[run], is_odd[run].sum()
        shares = np.bincount(who, minlength=len(excess)) / len(run)
        excess += np.bincount(who, is_odd[run], len(excess)) - n_odd * shares
        variance += n_odd * shares * (1 - shares)
    scores = excess / np.sqrt(variance + 1)  # the 1 is for counts too small to be normal
    return ledger.labellers[scores.argmax()] if scores.max() > CARELESS_SCORE else None
