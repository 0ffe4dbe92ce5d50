"""What the commands say."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from ..errors import FastalError
from .options import flags_of

if TYPE_CHECKING:
    from ..campaign.telling import Told

STAGE_HEADER = "stage  undecided     labels  pseudo-labels"


def note(text: str) -> None:
    """Tell the user something that is not the command's data."""
    click.echo(text, err=True)


def worded(message: object, command: click.Command | None = None) -> str:
    """Word a message's remedies as a command's flags, leaving out those that it lacks."""
    if not isinstance(message, FastalError):
        return str(message)
    return message.worded(flags_of(command or click.get_current_context().command).get)


def note_left_out(columns: list[str]) -> None:
    """Name the columns that were not taken for features."""
    from ..tables.text import listing

    if columns:
        note(f"Not used as features: {listing(columns)}. To use one, pass --keep.")


def count(n: int, noun: str) -> str:
    """Put a number before a noun."""
    return f"{n:,} {noun}{'' if n == 1 else 'es' if noun.endswith(('s', 'ch')) else 's'}"


def wrapped(text: str, indent: str = "") -> str:
    """Break a long sentence into lines."""
    return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align a name on the left of each line, and the other cells on the right."""
    # A name may hold a line break or a terminal's control codes.
    rows = [[name if name.isprintable() else repr(name), *cells] for name, *cells in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()


def stage_line(stage: dict[str, Any]) -> str:
    """Write a finished stage under `STAGE_HEADER`."""
    return "{level:5} {n_pool:10,} {n_queried:10,} {n_eliminated:14,}".format(**stage)


def told_lines(told: "Told") -> Iterator[str]:
    """Say what telling some files did."""
    from ..tables.text import listing

    others = {
        "confirmed": told.confirmed,
        "corrected": told.corrected,
        "withdrawn": told.withdrawn,
        "rejected and taken back": told.rejected,
        "skipped": told.skipped,
        "told before": told.known,
        "left as the campaign has them": told.overruled,
        "blank and still pending": told.blank,
    }
    parts = [f"{len(rows):,} {what}" for what, rows in others.items() if rows]
    yield ", ".join([count(len(told.new), "new label"), *parts]) + "."
    if told.new_classes:
        yield wrapped(f"New classes: {listing(told.new_classes, len(told.new_classes))}.", "  ")
    if told.tied:
        yield f"Not recorded, as the vote is tied: {listing(one.id for one in told.tied)}."
    if skips := [one.id for one in told.overruled if one.label is None]:
        yield f"Skipped, but labelled before: {listing(skips)}. To withdraw those, pass --correct."
