"""Putting rows into a campaign: at its start, later, and under new features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import fastal

from ..answers.classes import check_classes
from ..errors import FastalError
from ..history.events import new_event
from ..history.storage import Store, open_store
from ..tables.cells import as_column
from ..tables.items import shown_columns
from ..tables.schema import HINT, IGNORED
from ..tables.table import HIDDEN, Table
from ..tables.text import MissingName, fold
from . import rows
from .features import placed, remember, stored_encoder, written
from .hints import check_hints, column_hints, hints_at
from .places import remembered
from .record import Record
from .session import Session, learner_class
from .source import Source, SourceData
from .targets import checksum

_ROLES = {"hints": HINT, "hidden": HIDDEN, "ignored": HIDDEN}
"""The lists of columns that a campaign keeps out of its features, until they are named as such.
An ignored one counts as hidden here, since `IGNORED` would clash with a later naming."""


def create(
    session: Session,
    source: Source,
    items: Path | None,
    hide: Sequence[str],
    hints: Sequence[str],
    staged: bool,
    settings: dict[str, Any],
) -> list[str]:
    """Do `Campaign.create`."""
    kind, classes, path = learner_class(staged), settings.get("classes") or (), session.path
    _check_unused(path)
    check_classes(classes)
    if classes and settings.get("task") == "regression":
        raise FastalError("A regression's labels are numbers, so it has no classes.")
    if staged and classes:
        settings["classes"] = list(classes)
    kind(np.eye(2), **settings)  # so that no wrong setting waits for the embedding
    noted: dict[str, Any] = {"id_column": source.id_column, "hints": hints, "hidden": hide}
    dataset = source.open(items, _roles(noted))
    table, noted["ignored"] = dataset.table, source.ignore
    noted["hidden"] = [*hide, *(table.hidden if table else ())]
    shown = None if table is None else shown_columns(table, [source.id_column, *hide, *hints])
    if isinstance(classes, Mapping):
        noted["descriptions"] = [pair for pair in classes.items() if pair[1]]
    if hints:
        settings["hints"] = column_hints(table, hints, classes)
        check_hints(settings["hints"], list(classes))
    if dataset.encoder and staged:
        noted["encoder"] = dataset.encoder.to_dict()  # for `carry_on`
    elif dataset.encoder:
        settings["encoder"] = dataset.encoder
    with placed(path, dataset, None, session.n_threads) as (pool, X):
        with source.named_in_errors():
            learner = kind(X, n_threads=session.n_threads, **settings)
        with open_store(path, "create") as store:
            names = [table.names[i] for i in shown] if table and shown else []
            _begin(store, learner, noted, names)
            remember(store, pool, dataset)
            columns = None if table is None else [table.columns[i] for i in shown or ()]
            rows.store_items(store, dataset, dataset.ids, columns, len(dataset))
    return dataset.left_out


def add(
    session: Session, path: Path, items: Path | None, only_new: bool, force: bool, **options: Any
) -> tuple[int, int]:
    """Do `Campaign.add`. The options are `Source`'s."""
    with session.fork() as learner, session.reading() as record:
        encoder, like = learner.encoder, session.features.like(record.store, path)
        given = {name: value for name, value in options.items() if value is not None}
        given.setdefault("id_column", record.intake.get("id_column"))
    given.setdefault("decimal", None if encoder else like.decimal)
    source = Source(path, array=like.array, **given)
    dataset = source.open_like(encoder, session.columns, items)
    digest = None if dataset.ids or path.is_dir() else checksum(path)
    with session.reading() as record:
        if only_new and not (dataset.ids or record.has_own_ids):
            raise FastalError(
                f"The campaign's rows have no ids, so nothing tells which rows of {path} are "
                "new. Add a file that holds only the new ones."
            )
        dataset = rows.named_among(record, dataset) if dataset.folder else dataset
        new = rows.new_rows(record, dataset, path, only_new)
        if digest and digest in [part["file"] for part in record.store.get("added") or ()]:
            raise FastalError(f"The rows of {path} have been added already.")
        ids, shown = rows.new_items(record, dataset, new)
    if not len(new):
        return 0, len(dataset)
    if encoder and not force:
        encoder.check(dataset.data)
    names, known = record.intake.get("hints"), [*record.earlier_classes, *record.classes]
    hints = hints_at(column_hints(dataset.table, names, known), new) if names else None
    kept = written(session.path, dataset, new, session.n_threads)
    with kept as (place, X), session.writing(needs_pool=True) as (record, learner):
        part = {"start": record.ledger.n_rows, "paths": remembered(place, session.path)}
        with source.named_in_errors():
            learner.add(X, hints=hints)
        record.store.set("added", [*(record.store.get("added") or ()), {**part, "file": digest}])
        rows.store_items(record.store, dataset, ids, shown, len(new))
    return len(new), len(dataset) - len(new)


def replace_features(session: Session, source: Source) -> None:
    """Do `Campaign.replace_features`."""
    with session.reading() as record:
        dataset, noted = _new_features(record, source), dict(record.intake)
        order = rows.campaign_order(record, dataset)
        ignored = [*_ignored(record), *source.ignore]
    used = {
        fold(name) for name in (dataset.encoder.kinds if dataset.encoder else dataset.columns or ())
    }
    noted["ignored"] = [name for name in dict.fromkeys(ignored) if fold(name) not in used]
    with (
        placed(session.path, dataset, order, session.n_threads) as (pool, X),
        source.named_in_errors(),
        open_store(session.path, "write") as store,
    ):
        learner = _loaded_on(store, X, session.n_threads)
        learner.replace_pool(X, dataset.encoder)
        learner.save_to(store)
        remember(store, pool, dataset)
        store.set("added", [])
        store.set("intake", noted)
        if dataset.folder and record.has_images:
            rows.store_folder(store, dataset.folder, 0)


def carry_on(session: Session, path: Path, settings: dict[str, Any]) -> None:
    """Do `Campaign.carry_on`."""
    _check_unused(path)
    with session.reading() as record:
        if not record.is_staged:
            raise FastalError(f"{session.path} is not a staged run, so it can simply go on.")
        noted, whole = dict(record.intake), record.batch(np.arange(record.store.n_items()))
        folder = next(iter(record.image_folders), None)
    if saved := noted.pop("encoder", None):
        settings["encoder"] = fastal.Encoder.from_dict(saved)
    with session.fork() as run:
        learner = run.to_learner(**settings)
    first = replace(session.first, folder=folder)
    shown = [as_column(cells) for cells in zip(*whole.cells, strict=True)]
    with (
        placed(path, first, None, session.n_threads) as (pool, _),
        open_store(path, "create") as store,
    ):
        _begin(store, learner, noted, whole.columns)
        remember(store, pool, first)
        store.set("pool", {**store.require("pool"), "columns": first.columns})
        rows.store_items(store, first, whole.ids, shown or None, len(whole.ids))


def _check_unused(path: Path) -> None:
    """Refuse at once a path that could not take a new campaign."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to write {path} in.")
    if path.exists() and path.stat().st_size:
        with open_store(path, "create") as store:
            _check_empty(store)


def _check_empty(store: Store) -> None:
    if store.get("settings") is not None:
        raise FileExistsError(f"{store.path} already holds a campaign. Name a new file.")


def _begin(store: Store, learner: Any, noted: dict[str, Any], columns: list[str]) -> None:
    _check_empty(store)
    learner.save_to(store)
    store.set("intake", noted)
    store.set("columns", columns)


def _roles(noted: Mapping[str, Any]) -> dict[str, str]:
    return {name: role for key, role in _ROLES.items() for name in noted.get(key, ())}


def _ignored(record: Record) -> list[str]:
    """List the columns that a campaign was told to ignore. Format 2 at first kept no such list."""
    store = record.store
    left_out = ((store.get("stored") or {}).get("encoder") or {}).get("left_out", {})
    earlier = [name for name, reason in left_out.items() if reason == IGNORED]
    earlier += (store.get("pool") or {}).get("options", {}).get("ignore", ())
    return list(record.intake.get("ignored", earlier))


def _new_features(record: Record, source: Source) -> SourceData:
    roles = _roles({**record.intake, "ignored": _ignored(record)})
    if source.path is None and source.kind != "features":
        return _own_items(record, source, roles)
    named = replace(source, id_column=source.id_column or record.intake.get("id_column"))
    if source.kind == "features":
        try:
            return named.open(roles=roles)
        except MissingName:  # the campaign's ids came from its items
            return source.open(roles=roles)
    dataset = named.open(roles=roles)
    if record.has_own_ids and not dataset.ids:
        raise FastalError(f"The rows of {named.path} need ids.", id_column="name their column")
    return dataset


def _own_items(record: Record, source: Source, roles: dict[str, str]) -> SourceData:
    """Open a campaign's own items as raw data. A column is taken as before, unless it is named."""
    batch = record.batch(np.arange(record.ledger.n_rows))
    if batch.images:
        return source.of_pictures(batch.images)
    if not batch.columns:
        raise FastalError(f"{record.store.path} has no items to encode.", data="name a table")
    columns = [as_column(cells) for cells in zip(*batch.cells, strict=True)]
    table = Table(record.store.path, list(batch.columns), columns)
    if before := stored_encoder(record.store):
        options = source.text, source.categories, source.numbers, source.dates, source.ignore
        named = {fold(name) for names in (*options, source.keep) for name in names}
        roles = {n: before.kinds.get(n, IGNORED) for n in batch.columns if fold(n) not in named}
        decimal = source.decimal or before.schema.decimal
        dayfirst = before.schema.dayfirst if source.dayfirst is None else source.dayfirst
        source = replace(source, decimal=decimal, dayfirst=dayfirst)
    return replace(source, id_column=None).fitted(table, roles)


def _loaded_on(store: Store, X: Any, n_threads: int | None) -> Any:
    """Load a campaign's learner on other features than its own, by declaring those first."""
    from ..pools import as_pool
    from ..pools.survey import fingerprint

    pool = as_pool(X, n_threads)
    if pool.n_rows != store.require("summary")["n_rows"]:
        raise FastalError(f"Rows were added to {store.path} meanwhile. Run this again.")
    shape = [pool.n_rows, pool.n_columns]
    event = new_event("features", shape=shape, fingerprint=fingerprint(pool))
    store.extend([*store.events(), event], store.mark())
    store.set("stored", {})
    return learner_class(False).load_from(store, pool, n_threads=n_threads)
