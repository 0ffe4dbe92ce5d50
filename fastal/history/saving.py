"""What a learner knows of the file that it is saved in."""

import ast
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import FastalError
from .events import Event
from .ids import Ids
from .records import RULES_VERSION, literal
from .storage import Mark, Store

_POOL_EVENTS = ("add", "features")


@dataclass
class SavedFile:
    """A file's entries besides the events, and how far its history is known to go."""

    settings: dict[str, Any] = field(default_factory=dict)
    """The kind of learner and its first pool, which never change."""
    arguments: dict[str, Any] = field(default_factory=dict)
    stored: dict[str, Any] = field(default_factory=dict)
    """The learner's own JSON values."""
    mark: Mark = field(default_factory=Mark)
    path: Path | None = None
    """Where the learner was loaded from, if it was."""
    pool: dict[str, Any] | None = None
    """The shape and fingerprint that its pool then had to have."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy(self)  # its dicts are replaced, never changed

    @classmethod
    def read(cls, store: Store, events: list[Event]) -> Self:
        """Read the entries of a file that has these events."""
        settings = store.require("settings")
        pool = [settings, *(event.details for event in events if event.kind in _POOL_EVENTS)][-1]
        arguments, stored = ast.literal_eval(settings["arguments"]), store.get("stored") or {}
        return cls(settings, arguments, stored, store.mark(), store.path, pool)

    def check_pool(self, details: dict[str, Any]) -> None:
        """Refuse a pool that is not the one that the file was made for."""
        if self.pool is None:
            return
        if (shape := self.pool["shape"]) != details["shape"]:
            n_added = shape[0] - self.settings["shape"][0]
            raise FastalError(
                f"the pool has changed: {self.path} was made for the shape {tuple(shape)}"
                + (f", with the {n_added:,} rows that were added" if n_added else "")
                + f", not {tuple(details['shape'])}"
            )
        if self.pool["fingerprint"] != details["fingerprint"]:
            raise FastalError(
                f"the pool has changed: its values or their order differ from those that "
                f"{self.path} was made for"
            )

    def read_new_events(self, store: Store, n_events: int) -> list[Event] | None:
        """Read the events after the first ``n_events``; None if a learner cannot follow them."""
        is_saved = self.mark.n_events == n_events and store.passes(self.mark)
        if not is_saved or store.get("settings") != self.settings:
            return None
        events = store.events(n_events)
        if any(event.kind in _POOL_EVENTS for event in events):
            return None
        self.mark = store.mark()
        return events

    def write(self, store: Store, events: list[Event], ids: Ids, summary: dict[str, Any]) -> None:
        """Add what the file lacks, unless it holds anything that would be lost."""
        if "arguments" not in self.settings:
            self.settings = {**self.settings, "arguments": literal(self.arguments)}
        if store.get("settings") is None:
            store.set("settings", self.settings)
        if not (store.get("settings") == self.settings and store.extend(events, self.mark)):
            raise FileExistsError(
                f"{store.path} holds another campaign, or steps that this learner lacks; "
                "save to a new path"
            )
        self.mark = store.mark()
        if ids.values is not None and not store.get("unsaved_ids"):
            new = ids.values[store.n_items() :].tolist()
            if not all(type(id_) is str or (type(id_) is int and abs(id_) < 2**63) for id_ in new):
                store.set("unsaved_ids", True)
            elif new:
                store.write_items(new)
        if self.stored and self.stored != store.get("stored"):
            store.set("stored", self.stored)
        store.set("summary", {**summary, "rules": RULES_VERSION})
