"""The commands that need no campaign."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import COUNT, FILE_OR_FOLDER, columns, given, option
from .sources import pool_argument, reads_rows
from .wording import count, note, note_left_out

if TYPE_CHECKING:
    from ..campaign.source import Source


@click.command()
@reads_rows(pool_argument)
@option("-n", type=COUNT, help="The most rows to pick.")
@option("--threshold", type=float, help="Stop when no row's diversity is above this.")
@option("--ridge", type=float, default=1.0, help="The ridge in the diversity.")
@option("--slack", type=options.SLACK, default=0.0, help="How far below the best a pick may be.")
@option("--kernel", type=click.Choice(["rbf", "polynomial"]), help="[default: linear]")
@options.raw
def select(source: "Source", raw: bool, **settings: Any) -> None:
    """Print the most diverse rows, as CSV.

    POOL is a file of features, whose rows are neither centred nor scaled. For raw data, give
    --data or --images instead.
    """
    from ..files import write_picks
    from ..selector.api import select

    if settings["n"] is None and settings["threshold"] is None:
        raise click.UsageError("Give -n, --threshold or both.")
    dataset = source.open()
    note_left_out(dataset.left_out)
    with source.named_in_errors():
        picked = select(dataset.features(n_threads=settings["n_threads"]), **settings)
    ids = [dataset.ids[row] for row in picked.indices] if dataset.ids else picked.indices
    write_picks(sys.stdout, ids, picked.diversity, raw=raw)


@click.command()
@reads_rows(pool_argument)
@option("--label-column", metavar="NAME", help="[default: y, label, class or the like]")
@option("--items", type=FILE_OR_FOLDER, help="A table with the labels, in the rows' order.")
@columns("--hints", text="Another model's label, or one class's probability.")
@options.task
@options.goal
@option("-n", "batch_size", type=COUNT, default=50, help="Rows in a batch.")
@option("--rounds", type=COUNT, default=10, help="Batches in a curve.")
@option("--repeats", type=COUNT, default=3, help="Runs to average, each on a new split.")
@options.seed
@options.picture("curves.png")
@option("--plot/--no-plot", default=True, help="Whether to draw the curves.")
def simulate(
    source: "Source",
    label_column: str | None,
    items: Path | None,
    hints: tuple[str, ...],
    seed: int,
    output: Path,
    plot: bool,
    **settings: Any,
) -> None:
    """Play known labels as the labeller, beside other ways to pick.

    Mean errors on held-back rows are printed as CSV. With a goal, it also says how many labels
    meeting that takes.
    """
    from ..campaign.hints import column_hints
    from ..campaign.labelled import open_labelled
    from ..simulate import simulate
    from ..tables.text import listing, writing

    if plot:  # before the wait, in case matplotlib is missing
        from .. import plots
    task = settings["task"] or "classification"
    dataset, labels = open_labelled(source, items, label_column, task, hints)
    note_left_out(dataset.left_out)
    classes = sorted(set(labels)) if task == "classification" else []
    if classes:  # they are taken as spelled, so a stray `Spam` should be seen
        note(f"{count(len(classes), 'class')}: {listing(classes)}.")
        settings["find"] = next(
            (c for c in classes if str(c) == settings["find"]), settings["find"]
        )
    settings |= {"hints": column_hints(dataset.table, hints, classes) if hints else None}
    X = dataset.features(n_threads=settings["n_threads"])
    with source.named_in_errors():
        curves = simulate(X, labels, encoder=dataset.encoder, random_state=seed, **given(settings))
    click.echo(",".join(["labels", *curves.errors]))
    means = [errors.mean(axis=0) for errors in curves.errors.values()]
    for n_labels, *errors in zip(curves.n_labels, *means, strict=True):
        click.echo(",".join([str(n_labels), *(f"{error:.4f}" for error in errors)]))
    if curves.bill:
        note(str(curves.bill))
    if plot:
        with writing(output, None) as stream:
            plots.learning_curves(curves).savefig(stream, format=output.suffix[1:])
        note(f"Wrote {output}.")
