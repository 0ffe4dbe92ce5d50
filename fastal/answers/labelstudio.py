"""Label Studio: tasks and a labelling config out, a JSON export back."""

import base64
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

from ..errors import FastalError
from ..tables.cells import text_of
from ..tables.formats.records import Records
from ..tables.text import FilePath, Target, listing, writing
from .entry import TASK_ID, Entry
from .labels import unwrap
from .sheets import descriptions, item_names

IMAGE_KEY = "fastal_image"
IMAGE_SIDE = 1024  # pixels: fills Label Studio's pane, in about 100 kB
MAX_RADIO_BUTTONS = 20  # more classes than this get a list that can be searched
_CONTROL_TYPES = ("choices", "number", "rating")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_tasks(
    target: Target,
    ids: Sequence[Any],
    columns: Sequence[str] = (),
    rows: Iterable[Sequence[str]] | None = None,
    *,
    images: Sequence[FilePath] | None = None,
) -> None:
    """Write a batch as tasks for Label Studio to import.

    Parameters
    ----------
    target, ids, columns, rows
        As for `write_batch`.
    images : sequence of paths, optional
        A picture for each id. It travels inside the task, so Label Studio needs no storage.
    """
    keys = [TASK_ID, *_data_keys(columns)]
    tasks = [
        {"data": dict(zip(keys, [str(id_), *cells], strict=True))}
        for id_, cells in zip(ids, [()] * len(ids) if rows is None else rows, strict=True)
    ]
    for task, path in zip(tasks, images, strict=True) if images else ():
        task["data"][IMAGE_KEY] = _data_url(path)
    with writing(target) as stream:
        stream.write(json.dumps(tasks, indent=1) + "\n")


def _data_url(path: FilePath) -> str:
    from ..features.pictures import shown_image

    stream = io.BytesIO()
    shown_image(path, IMAGE_SIDE).save(stream, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"


def labelling_config(
    columns: Sequence[str],
    classes: Iterable[Any] | Mapping[Any, str] = (),
    *,
    task: str = "classification",
    images: bool = False,
) -> str:
    """Return the XML of a Label Studio project that shows the tasks of `write_tasks`.

    Parameters
    ----------
    columns : sequence of str
        The item's columns, each shown as plain text. With none and no picture, the id is shown.
    classes : iterable or mapping, optional
        The choices to offer, or their descriptions by class.
    task : {"classification", "multilabel", "regression"}, default "classification"
    images : bool, default False
        Whether the tasks have pictures.

    Returns
    -------
    str
    """
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    shown = dict(zip(_data_keys(columns), columns, strict=True))
    if images:
        add(view, "Image", name=IMAGE_KEY, value=f"${IMAGE_KEY}")
    elif not shown:
        shown = {TASK_ID: "id"}
    for key, name in shown.items():
        add(view, "Header", value=_as_shown(name or key))
        add(view, "Text", name=key, value=f"${key}")
    control = {"name": "label", "toName": IMAGE_KEY if images else next(iter(shown))}
    if task == "regression":
        add(view, "Number", control)
    elif not (offered := descriptions(classes)):
        raise FastalError("Label Studio needs the classes to offer.", classes="name them")
    else:
        control["choice"] = "multiple" if task == "multilabel" else "single"
        layout = {"layout": "select"} if len(offered) > MAX_RADIO_BUTTONS else {}
        choices = add(view, "Choices", control | layout)
        for name, description in offered.items():
            alias = {"alias": name} if "$" in name else {}  # an export has the alias
            hint = {"hint": _as_shown(description)} if description else {}
            add(choices, "Choice", {"value": _as_shown(name), **alias, **hint})
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _as_shown(text: str) -> str:
    # Label Studio reads `$word` as a variable, so it gets a wide dollar.
    return _NOT_XML.sub(" ", text).replace("$", "＄")


def _data_keys(columns: Sequence[str]) -> list[str]:
    # A config can refer only to keys of ASCII letters, digits and underscores.
    return item_names((re.sub(r"\W", "_", name, flags=re.ASCII) for name in columns), [IMAGE_KEY])


def is_export(records: Records, label_column: str) -> bool:
    """Tell Label Studio's JSON from plain records of ids and labels."""
    keys = {key.casefold() for _, record in records for key in record}
    return label_column.casefold() not in keys or TASK_ID in keys or "annotations" in keys


def annotator_name(account: Any) -> str | None:
    """Name an account, which exports give as a number, an address, or an object with both."""
    if isinstance(account, dict):
        account = account.get("email") or account.get("id")
    name = text_of(account)
    return f"annotator {name}" if name.isdigit() else name or None


def export_entries(path: FilePath, tasks: list[dict], control: str) -> list[Entry]:
    """Return an entry for each annotation in an export, and a blank one for each task."""
    try:
        control = _find_control(path, tasks, control)
        numbered = enumerate(tasks, 1)
        return [entry for n, task in numbered for entry in _entries(path, n, task, control)]
    except FastalError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FastalError(
            f"{path} has no objects with an 'id' and a {control!r}, and is not a Label Studio "
            f"export of fastal's tasks, each with {TASK_ID!r} in its 'data'. Export a project as "
            "JSON, not JSON-MIN."
        ) from None


def _find_control(path: FilePath, tasks: list[dict], control: str) -> str:
    annotations = [one for task in tasks for one in task.get("annotations") or []]
    results = [result for one in annotations for result in one.get("result") or []]
    names = sorted({r["from_name"] for r in results if r["type"] in _CONTROL_TYPES})
    if control in names or not results:
        return control
    if len(names) == 1 and control == "label":
        return names[0]
    cause = f"{path} has no choices or number called {control!r}."
    if not names:
        raise FastalError(f"{cause} Use <Choices> or <Number>.")
    raise FastalError(cause, label_column=f"name one of {listing(names)}")


def _entries(path: FilePath, number: int, task: dict, control: str) -> Iterator[Entry]:
    place = f"{path}, task {task.get('id', number)}"
    blank = Entry(place, str(task["data"][TASK_ID]), "", source=str(path), id_form="exact")
    yield blank
    annotations = [
        one
        for one in task.get("annotations") or []
        if one.get("last_action") != "prediction"  # copied from a model, and touched by nobody
    ]
    truths = [one for one in annotations if one.get("ground_truth") and not _is_rejected(one)]
    is_given_up = any(one.get("was_cancelled") for one in truths)
    for one in annotations:
        entry = blank._replace(
            place=f"{place} (annotation {one.get('id')})",
            by=annotator_name(one.get("completed_by")),
            overrules=one in truths,
        )
        if _is_rejected(one):
            yield entry._replace(is_rejected=True)
        elif is_given_up and not entry.overrules:
            continue
        elif one.get("was_cancelled"):
            yield entry._replace(skipped=True)
        else:
            # Some versions keep a reviewer's fix in the review, and leave the annotation as it was.
            results = _review(one).get("fixed_annotation_history_result") or one.get("result") or []
            values = [result["value"] for result in results if result.get("from_name") == control]
            # Submitting with no choice says that no tag applies.
            yield from (entry._replace(label=unwrap(value)) for value in values or [[]])


def _is_rejected(annotation: dict) -> bool:
    # An export may leave the reviews out, and an older one has no last action.
    is_refused = _review(annotation).get("accepted") is False
    return is_refused or annotation.get("last_action") == "rejected"


def _review(annotation: dict) -> dict:
    """Give an annotation's latest review, or {} if it has had none since it was last edited."""
    review = _latest(annotation.get("reviews") or [])
    is_edited = annotation.get("last_action") == "updated"
    return {} if is_edited and _time(annotation, "updated_at") >= _time(review) else review


def ends_in_rejection(history: str) -> bool:
    """Read the ``history`` cell of a CSV export, which is the only trace of reviews there."""
    try:
        return _latest(json.loads(history)).get("action") == "rejected"
    except (AttributeError, TypeError, ValueError, RecursionError):  # blank, or an item's own text
        return False


def _latest(records: list[dict]) -> dict:
    """Give the newest of some records, which exports list in no fixed order; {} if none."""
    return max(reversed(records), key=lambda one: (_time(one), one.get("id") or 0), default={})


def _time(record: dict, key: str = "created_at") -> float:
    return datetime.fromisoformat(record[key]).timestamp() if record.get(key) else 0
