"""What the commands say."""

import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ..campaign.told import Told

MOST_LISTED = 12
STAGE_HEADER = "stage  undecided     labels  pseudo-labels"


def note(text: str) -> None:
    """Tell the user something that is not the command's data."""
    click.echo(text, err=True)


def note_left_out(columns: list[str]) -> None:
    """Name the columns that were not taken for features."""
    from ..files import listing

    if columns:
        note(f"Not used as features: {listing(columns)}. To use one, pass --keep.")


def count(n: int, noun: str) -> str:
    """Put a number before a noun."""
    return f"{n:,} {noun}{'' if n == 1 else 'es' if noun.endswith(('s', 'ch')) else 's'}"


def stage_line(stage: dict[str, Any]) -> str:
    """Write a finished stage under `STAGE_HEADER`."""
    return "{level:5} {n_pool:10,} {n_queried:10,} {n_eliminated:14,}".format(**stage)


def told_lines(told: "Told") -> Iterator[str]:
    """Say what telling a file did."""
    from ..files import listing

    others = {
        "corrected": told.corrected,
        "skipped": told.skipped,
        "told before": told.known,
        "left as the campaign has them": told.overruled,
        "blank and still pending": told.blank,
    }
    parts = [f"{len(rows):,} {what}" for what, rows in others.items() if rows]
    yield ", ".join([count(len(told.new), "new label"), *parts]) + "."
    if told.new_classes:
        names = f"New classes: {listing(told.new_classes, len(told.new_classes))}."
        yield textwrap.fill(names, 100, subsequent_indent="  ", break_on_hyphens=False)
    if told.tied:
        yield f"Not recorded, as the vote is tied: {listing(one.id for one in told.tied)}."


def status_lines(path: Path, summary: dict[str, Any]) -> Iterator[str]:
    """Describe a campaign from its summary."""
    audited = f" ({summary['n_audited']:,} for the audit)" if summary.get("n_audited") else ""
    yield f"Rows       {summary['n_rows']:,}"
    yield f"Labelled   {summary['n_labelled']:,}{audited}"
    yield f"Skipped    {summary['n_skipped']:,}"
    yield f"Pending    {summary['n_pending']:,}"
    yield from _table(
        [
            (f"batch {one['number']}{' (audit)' * (one['kind'] == 'audit')}", one["n_pending"])
            for one in summary["open_batches"]
        ]
    )
    yield f"Classes    {len(summary['classes']):,}"
    yield from _table(sorted(summary["classes"], key=lambda pair: -pair[1]))
    if accuracy := summary.get("accuracy"):
        yield (
            "Accuracy   {estimate:.1%} on the audit ({confidence:.0%} interval: "
            "{low:.1%} to {high:.1%})"
        ).format(**accuracy)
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
        yield summary["status"]
    yield f"Next: {next_step(path, summary)}"


def next_step(path: Path, summary: dict[str, Any]) -> str:
    """Advise on what to do."""
    name = shlex.quote(str(path))
    ask, predict = f"fastal ask {name} -o batch.csv", f"fastal predict {name} -o labels.csv"
    n_free = summary["n_rows"] - summary["n_labelled"] - summary["n_skipped"]
    if summary.get("done") or not n_free:
        return predict
    if summary["n_pending"]:
        return (
            f"label the pending rows, then fastal tell {name} FILE\n"
            f"      (fastal pending writes them again, and fastal release gives them up)"
        )
    if "stages" in summary or summary["n_labelled"] == summary["n_audited"]:
        return ask
    if not summary["accuracy"]:
        return f"{ask}\n      or measure the accuracy: fastal audit {name} -o audit.csv"
    if (summary["certified"] or {}).get("n_rows"):
        return predict
    return f"{ask}\n      or certify the surest predictions: fastal auto-label {name}"


def _table(pairs: list[Any]) -> Iterator[str]:
    """Align names and counts, leaving out the middle of a long list."""
    width = max((len(name) for name, _ in pairs), default=0)
    lines = [f"  {name:{width}} {number:7,}" for name, number in pairs]
    if len(lines) > MOST_LISTED + 1:
        half = MOST_LISTED // 2
        lines[half:-half] = [f"  ... {len(lines) - MOST_LISTED:,} more; --json lists them all"]
    yield from lines
