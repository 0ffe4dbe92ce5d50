"""Who is labelling, the rows in each one's hand, and the thread that deals more."""

import logging
import math
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..campaign.record import Batch, read_record
from ..campaign.steps import Campaign
from ..errors import FastalError, cause_of
from .loans import Loans

N_SENT = 12
"""The items that a page holds, so that it can run ahead of the replies."""
N_SUGGESTED = 5
MIN_BATCH, MAX_BATCH = 20, 500
RESERVE_A_SECOND = 6
"""Rows kept in hand for each second that a deal takes: twice a very quick labeller's pace."""
MEMORY = 0.8
"""The share of a slow deal's time that is still allowed for one deal later."""
QUIET_SECONDS = 10
"""After this long with no word from a tab, its owner's other tabs may take its rows."""
GONE_SECONDS = 150
"""After this long it counts as closed. Browsers let a hidden tab speak once a minute."""

ACTIONS = ("label", "skip", "unlabel", "unskip")
Item = dict[str, Any]
_SHOWN = ("n_rows", "n_labelled", "n_skipped", "task", "classes", "descriptions", "labellers")
_SHOWN_OF_GOAL = ("goal", "done", "status", "n_left", "blocked_by")


class Step(NamedTuple):
    """One key press. A tab numbers them from 1, so that sending one twice does no harm."""

    number: int
    action: str
    """One of `ACTIONS`."""
    id: str
    label: Any = None


@dataclass
class Journal:
    """What a tab has done. It outlives the tab's seat, since a request may come late or twice."""

    latest: dict[str, int] = field(default_factory=dict)
    """The number of the last step on each row."""
    answered: dict[str, list[str]] = field(default_factory=dict)
    """The rows whose label or skip can be undone, and the classes that were suggested for each."""
    refused: dict[int, str] = field(default_factory=dict)
    """Why steps were refused. The reply that first said so may have been lost."""

    def is_new(self, step: Step) -> bool:
        """Tell whether a step is later than all that have come for its row."""
        return step.number > self.latest.get(step.id, 0)


@dataclass
class Seat:
    """One open tab."""

    name: str
    hand: dict[str, Item] = field(default_factory=dict)
    taken_back: set[str] = field(default_factory=set)
    """Rows that stay in the hand after an undo, whatever the campaign calls them."""
    heard_at: float = 0
    wants_review: bool = False
    ran_out_at: Any = None
    """The campaign's state when it last had no more rows for this person."""
    notice: str = ""


class Desk:
    """A campaign that several people label at once. Use it in a ``with`` block."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        campaign.skip([])  # a lost pool or a read-only file shows now, not at the first label
        with read_record(campaign.path) as record:
            self._setup = {
                "title": campaign.path.name,
                "takes_new_classes": record.ledger.declared is None,
                "has_reviews": not record.is_staged,
            }
        self._loans = Loans(campaign)
        self._seats: dict[str, Seat] = {}
        self._journals: dict[str, Journal] = defaultdict(Journal)
        self._lock = threading.RLock()  # guards the seats; never held while a model is fitted
        self._wake, self._is_closed = threading.Event(), False
        self._seconds_a_deal = 0.0

    def __enter__(self) -> "Desk":
        threading.Thread(target=self._work, name="fastal-dealer", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._is_closed = True
            self._wake.set()
            self._loans.recall(at_once=True)

    def sync(
        self, tab: str, name: str, steps: list[Step], review: bool = False, leave: bool = False
    ) -> dict[str, Any]:
        """Commit a tab's steps in order, and give all that it needs to show."""
        with self._lock:
            journal = self._journals[tab]
            if steps and tab not in self._seats and not any(map(journal.is_new, steps)):
                leave = True  # the closing request overtook this one, and the tab stays closed
            seat = self._seats.setdefault(tab, Seat(name))
            for step in filter(journal.is_new, steps):
                try:
                    self._take(seat, journal, step)
                except FastalError as error:
                    journal.refused[step.number] = error.cause
                journal.latest[step.id], seat.notice = step.number, ""
            if seat.hand:  # a command may have told or released some
                waiting = {*map(str, self.campaign.pending(by=name).ids), *seat.taken_back}
                seat.hand = {id_: item for id_, item in seat.hand.items() if id_ in waiting}
            seat.heard_at = time.monotonic()
            seat.wants_review |= review
            if leave:
                del self._seats[tab]
            summary = self.campaign.summary()
            if _is_over(summary):
                seat.hand = {id_: seat.hand[id_] for id_ in seat.hand if id_ in seat.taken_back}
            if is_due := self._is_due(seat, summary):
                self._wake.set()
            return {
                **self._setup,
                **{key: summary.get(key) for key in (*_SHOWN, *_SHOWN_OF_GOAL)},
                "items": list(islice(seat.hand.values(), N_SENT)),
                "is_dealing": is_due,
                "notice": seat.notice,
                "refused": dict(journal.refused),
            }

    def _take(self, seat: Seat, journal: Journal, step: Step) -> None:
        take = self._answer if step.action in ("label", "skip") else self._undo
        take(seat, journal, step)

    def _answer(self, seat: Seat, journal: Journal, step: Step) -> None:
        """Record a label or a skip, unless it is so late that it would undo someone's work."""
        campaign, id_ = self.campaign, step.id
        standing = campaign.standing(id_, seat.name)
        if standing == "labelled" and id_ not in journal.answered and id_ not in seat.taken_back:
            raise FastalError(f"row {id_} was labelled elsewhere meanwhile.")
        if step.action == "label":
            is_open = bool(self._setup["takes_new_classes"])
            campaign.answer([id_], [step.label], by=seat.name, new_classes=is_open)
        elif standing == "taken":
            raise FastalError(f"row {id_} has gone to someone else meanwhile.")
        else:
            campaign.skip([id_])
        seat.taken_back.discard(id_)
        journal.answered[id_] = seat.hand.pop(id_, {}).get("likeliest", [])

    def _undo(self, seat: Seat, journal: Journal, step: Step) -> None:
        """Take back the tab's own label or skip, and put the row first in its hand."""
        if (id_ := step.id) not in journal.answered:  # it was refused, or has yet to arrive
            return
        self._loans.lend(seat.name, [id_])  # first, as a step that fails is sent again
        self.campaign.take_back(id_, seat.name, was_skip=step.action == "unskip")
        likeliest, item = journal.answered.pop(id_), _items(self.campaign.items([id_]))[id_]
        item["likeliest"] = [] if item["is_check"] else likeliest
        seat.taken_back.add(id_)
        seat.hand = {id_: item} | seat.hand

    @property
    def _batch_size(self) -> int:
        """The rows to deal at once. The next deal begins when half as many are left."""
        needed = 2 * RESERVE_A_SECOND * self._seconds_a_deal * len(self._seats)
        return min(max(math.ceil(needed), MIN_BATCH), MAX_BATCH)

    def _is_due(self, seat: Seat, summary: dict[str, Any]) -> bool:
        is_low = len(seat.hand) <= self._batch_size // 2 and not _is_over(summary)
        return seat.wants_review or (is_low and seat.ran_out_at != self._state(summary))

    def _state(self, summary: dict[str, Any]) -> Any:
        """Give what must change before it is worth asking again for rows."""
        now = time.monotonic()
        heard = [tab for tab, seat in self._seats.items() if now - seat.heard_at < QUIET_SECONDS]
        return summary, heard

    def _work(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            seat = summary = None
            try:
                with self._lock:
                    summary = self.campaign.summary()
                    seat, state = self._next_seat(summary), self._state(summary)
                if seat and not self._deal(seat, summary):
                    seat.ran_out_at = state
            except Exception as error:  # the answers must go on being saved
                if not isinstance(error, FastalError | OSError):
                    logging.getLogger(__name__).exception("could not choose rows")
                if seat:
                    seat.notice = cause_of(error) or repr(error)
                    seat.ran_out_at = None if seat.wants_review else state
                    seat.wants_review = False
            if not seat:
                self._wake.wait(1)

    def _next_seat(self, summary: dict[str, Any]) -> Seat | None:
        """Clear away those who have gone, and find the emptiest hand that is due for rows."""
        if self._is_closed:
            return None
        since = time.monotonic() - GONE_SECONDS
        self._seats = {tab: seat for tab, seat in self._seats.items() if seat.heard_at > since}
        if _is_over(summary):
            self._loans.recall(at_once=True)
        else:
            self._loans.recall(seat.name for seat in self._seats.values())
        due = [seat for seat in self._seats.values() if self._is_due(seat, summary)]
        return min(due, key=lambda seat: len(seat.hand), default=None)

    def _deal(self, seat: Seat, summary: dict[str, Any]) -> bool:
        """Give a seat its owner's open rows or else new ones, and tell whether there were any."""
        start, campaign, is_review = time.monotonic(), self.campaign, seat.wants_review
        items = {} if is_review else self._left_open(seat)
        is_new = not items
        if is_review:
            of = summary.get("blocked_by")
            options = {"of": of} if of not in (None, seat.name) else {}
            items = _items(campaign.issue(MIN_BATCH, seat.name, "review", **options))
            seat.notice = "" if items else "There is no label of anyone else's to review."
        elif is_new:
            items = _items(campaign.issue(self._batch_size, seat.name))
        if is_new and items:
            with self._lock:
                self._loans.lend(seat.name, items)
        with suppress(FastalError):  # labels too few for a model are no reason to withhold rows
            for id_, names in zip(items, campaign.likeliest(items, N_SUGGESTED), strict=True):
                items[id_]["likeliest"] = list(map(str, names))
        with self._lock:
            held = self._held()
            items = {id_: item for id_, item in items.items() if id_ not in held}
            # A review comes next, but never replaces the item that is on the screen.
            seat.hand = (
                dict(islice(seat.hand.items(), 1 if is_review else None)) | items | seat.hand
            )
            seat.wants_review &= not is_review
            if is_new:
                self._seconds_a_deal = max(time.monotonic() - start, MEMORY * self._seconds_a_deal)
            if self._is_closed:
                self._loans.recall(at_once=True)
        return bool(items) or is_review

    def _left_open(self, seat: Seat) -> dict[str, Item]:
        """Find the rows that wait for a seat's owner and that no open tab is showing."""
        with self._lock:
            for other in self._seats.values():
                is_quiet = time.monotonic() - other.heard_at > QUIET_SECONDS
                if other is not seat and other.name == seat.name and is_quiet:
                    other.hand = {}
            held, items = self._held(), _items(self.campaign.pending(by=seat.name))
            free = (pair for pair in items.items() if pair[0] not in held)
            return dict(islice(free, MAX_BATCH))

    def _held(self) -> set[str]:
        return {id_ for seat in self._seats.values() for id_ in seat.hand}


def _is_over(summary: dict[str, Any]) -> bool:
    """Tell whether no answer is wanted. A pool with no goal may be reviewed once it is labelled."""
    return bool(summary.get("done") and (summary.get("goal") or "stages" in summary))


def _items(batch: Batch) -> dict[str, Item]:
    # Ids go as text, since JavaScript rounds large whole numbers.
    return {
        str(id_): {
            "id": str(id_),
            "fields": list(zip(batch.columns, cells, strict=False)),
            "has_image": bool(batch.images),
            "is_check": is_check,
            "likeliest": [],
        }
        for id_, cells, is_check in zip(batch.ids, batch.cells, batch.is_audit, strict=True)
    }
