"""Where a campaign stands, and what to do next, in words."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import FastalError
from .wording import STAGE_HEADER, count, note, stage_line, table, worded, wrapped

if TYPE_CHECKING:
    from ..campaign.steps import Campaign

Summary = dict[str, Any]
MOST_LISTED = 12


def assessed(campaign: "Campaign") -> Summary:
    """Give a current summary; or, if the model cannot be had, say so and give the counts."""
    try:
        return campaign.assess()
    except (FastalError, OSError, MemoryError) as error:
        cause = worded(error) or "Out of memory."
        note(f"Every label is saved, but the model could not be brought up to date. {cause}")
        return campaign.summary()


def note_standing(campaign: "Campaign", always: bool = True) -> None:
    """Say how far the goal or the run is, and what is next: always, or when that is not to ask."""
    summary = assessed(campaign)
    if "status" in summary:
        note(wrapped(summary["status"]))
    if always or summary.get("done") or summary.get("blocked_by") or summary.get("n_to_review"):
        note(f"Next: {next_step(campaign.path, summary)}")


def status_lines(path: Path, summary: Summary) -> Iterator[str]:
    """Describe a campaign from its summary."""
    audited = f" ({summary['n_audited']:,} for the audit)" if summary.get("n_audited") else ""
    yield f"Rows       {summary['n_rows']:,}"
    yield f"Labelled   {summary['n_labelled']:,}{audited}"
    yield f"Skipped    {summary['n_skipped']:,}"
    n_in_review = sum(one["n_pending"] for one in summary["open_batches"]) - summary["n_pending"]
    reviewed = f", and {n_in_review:,} out for a second look" * (n_in_review > 0)
    yield f"Pending    {summary['n_pending']:,}{reviewed}"
    yield from _listed([[_name(one), f"{one['n_pending']:,}"] for one in summary["open_batches"]])
    if summary["task"] != "regression":
        yield from _class_lines(summary)
    if labellers := summary.get("labellers"):
        yield f"Labellers  {len(labellers):,}"
        yield from _listed(list(map(_labeller, labellers)), ["", "labels", "shared", "agreement"])
    if accuracy := summary.get("accuracy"):
        yield from _accuracy_lines(accuracy)
    if (certified := summary.get("certified")) and certified["n_rows"]:
        yield (
            f"Certified  {count(certified['n_rows'], 'row')} with at most "
            f"{100 * certified['max_error']:g}% errors, at {100 * certified['confidence']:g}% "
            "confidence"
        )
    if summary.get("stages"):
        yield from ("", STAGE_HEADER, *map(stage_line, summary["stages"]))
    yield ""
    if "status" in summary:
        yield wrapped(summary["status"])
    yield from (wrapped(summary[key]) for key in ("hint_note", "leak_note") if summary.get(key))
    yield f"Next: {next_step(path, summary)}"


def next_step(path: Path, summary: Summary) -> str:
    """Advise on what to do."""
    name, accuracy = shlex.quote(str(path)), summary.get("accuracy") or {}
    lines = _advice(name, summary)
    if accuracy.get("missed") is not None and not summary["done"]:
        missed = str(accuracy["missed"])
        recall = next(one["recall"] for one in accuracy["by_class"] if str(one["name"]) == missed)
        lines += [
            f"but the model misses much of {missed!r}, with a recall of {recall:.0%} on the audit:",
            f"label more, or go after it: fastal goal {name} --find {shlex.quote(missed)}",
        ]
    return "\n      ".join(lines)


def _advice(name: str, summary: Summary) -> list[str]:
    ask, predict = f"fastal ask {name} -o batch.csv", f"fastal predict {name} -o labels.csv"
    review = f"fastal review {name} -o review.csv --by SOMEONE_ELSE"
    if summary.get("done"):
        carry_on = f"fastal carry-on {name} new.db --max-error 0.05"
        if summary.get("guarantee") == "refuted":
            return [carry_on, f"or take the model as it is: {predict}"]
        falls_short = summary.get("guarantee") in ("not reached", "void")
        return [predict, f"or go on to a certificate: {carry_on}"] if falls_short else [predict]
    if careless := summary.get("blocked_by"):
        return [f"{review} --of {shlex.quote(careless)}"]
    if summary["n_pending"] or summary["open_batches"]:
        return [
            f"label the pending rows, then fastal tell {name} FILE",
            "(fastal pending writes them again, and fastal release gives them up)",
        ]
    if summary.get("n_to_review"):
        return [review]
    if summary["n_rows"] == summary["n_labelled"] + summary["n_skipped"]:
        is_stuck = summary.get("goal") and summary["n_skipped"]
        return [f"label the skipped rows: fastal release {name} --skipped" if is_stuck else predict]
    if not summary["n_labelled"]:
        return [ask, f"or label in the browser: fastal label {name}"]
    if "stages" in summary or summary.get("goal") or summary["n_labelled"] == summary["n_audited"]:
        return [ask]
    if (summary["certified"] or {}).get("n_rows"):
        return [predict]
    if not (accuracy := summary["accuracy"]):
        aim = "--tolerance NUMBER" if summary["task"] == "regression" else "--max-error 0.05"
        return [
            ask,
            f"or set a goal: fastal goal {name} {aim}",
            f"or measure the accuracy: fastal audit {name} -o audit.csv",
        ]
    if accuracy["estimate"] is None:
        return [ask, f"or stop here: {predict}"]
    return [ask, f"or certify the surest predictions: fastal auto-label {name}"]


def _name(batch: Summary) -> str:
    kind = "" if batch["kind"] == "ask" else f" ({batch['kind']})"
    return f"batch {batch['number']}{kind}" + (f" for {batch['by']}" if batch["by"] else "")


def _class_lines(summary: Summary) -> Iterator[str]:
    yield f"Classes    {len(summary['classes']):,}"
    rows = [[name, f"{n:,}"] for name, n in sorted(summary["classes"], key=lambda pair: -pair[1])]
    measured = {str(c["name"]): c for c in (summary.get("accuracy") or {}).get("by_class") or ()}
    if measured:
        for row in rows:
            own = measured.get(row[0], {})
            row += [f"{own.get('n_audited', 0):,}", *map(_share, map(own.get, _MEASURES))]
    yield from _listed(rows, ["", "labels", "audited", *_MEASURES] if measured else None)


_MEASURES = ("recall", "precision")


def _labeller(one: Summary) -> list[str]:
    name = one["name"] + " (doubted)" * one["is_doubted"]
    return [name, f"{one['n_labels']:,}", f"{one['n_shared']:,}", _share(one["agreement"])]


def _accuracy_lines(accuracy: Summary) -> Iterator[str]:
    if accuracy["estimate"] is not None:
        yield (
            "Accuracy   {estimate:.1%} on the audit ({confidence:.0%} interval: "
            "{low:.1%} to {high:.1%})"
        ).format(**accuracy)
    if accuracy.get("commonest_share") is not None:
        yield f"           the commonest class alone is {accuracy['commonest_share']:.1%} of it"
    if accuracy.get("mean_absolute_error") is not None:
        yield (
            "Error      {mean_absolute_error:.4g} mean absolute, {root_mean_square_error:.4g} root "
            "mean square, on the audit\nIntervals  hold {interval_coverage:.0%} of its numbers"
        ).format(**accuracy)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def _listed(rows: list[list[str]], header: list[str] | None = None) -> list[str]:
    """Indent a table, leaving out the middle of a long one."""
    half, n_left_out = MOST_LISTED // 2, len(rows) - MOST_LISTED
    shown = rows[:half] + rows[-half:] if n_left_out > 1 else rows
    lines = [f"  {line}" for line in table([header, *shown] if header else shown)]
    if n_left_out > 1:
        lines.insert(-half, f"  ... {n_left_out:,} more; --json lists them all")
    return lines
