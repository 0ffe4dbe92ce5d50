"""The commands that start a campaign, and change its rows, classes or goal."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options, sources
from .options import COUNT, FILE, FILE_OR_FOLDER, NEW_FILE, SHARE, columns, given, option
from .sources import opens_campaign, reads_rows
from .status import next_step, note_standing
from .wording import count, note, note_left_out, table

if TYPE_CHECKING:
    from ..campaign.source import Source
    from ..campaign.steps import Campaign

_STAGE_NAMES = ("model", "schedule", "delta", "norm_bound", "budget", "slack", "standardize")
_stage_options = options.stacked(
    option("--staged", is_flag=True, help="Run the paper's algorithm, for two classes."),
    option(
        "--model", type=click.Choice(["linear", "logistic", "kernel"]), help="Staged: the model."
    ),
    option("--schedule", type=options.SCHEDULE, help="Staged: the constants. [default: sharp]"),
    option("--delta", type=SHARE, help="Staged: the chance that the guarantee fails."),
    option("--norm-bound", type=float, help="Staged, kernel or theory: the model's norm."),
    option("--budget", type=COUNT, help="Staged: end after this many labels."),
    option("--slack", type=options.SLACK, help="Staged: 0 is the paper's exact argmax."),
    option("--standardize/--no-standardize", default=None, help="Staged: centre and scale."),
)
_items = option("--items", type=FILE_OR_FOLDER, help="With a pool: a table of what labellers see.")


@click.command()
@options.campaign_file
@reads_rows(sources.pool_option)
@_items
@columns("--hide", text="Keep it from labellers and from the features.")
@columns("--hints", text="Another model's label, or one class's probability.")
@options.classes
@option("--classes", "class_file", type=FILE, help="A file of classes, perhaps with descriptions.")
@options.task
@options.goal
@options.overlap
@options.seed
@_stage_options
def init(
    path: Path,
    source: "Source",
    n_threads: int | None,
    items: Path | None,
    hide: tuple[str, ...],
    hints: tuple[str, ...],
    classes: tuple[str, ...],
    class_file: Path | None,
    seed: int,
    staged: bool,
    **settings: Any,
) -> None:
    """Start a campaign on a table, a folder of images or a pool of features.

    With no classes, the first labels that you tell become them.
    """
    from ..campaign.steps import Campaign
    from ..files import read_classes

    for_stages = {name: settings.pop(name) for name in _STAGE_NAMES}
    if staged:
        options.refuse_any({**settings, "hints": hints}, "does not go with --staged")
    else:
        options.refuse_any(for_stages, "needs --staged")
    settings = given(for_stages if staged else {**settings, "random_state": seed})
    if settings.keys() & options.GOAL_NAMES == {"confidence"}:
        raise click.UsageError("--confidence needs a goal, such as --max-error.")
    pool, data = (source, None) if source.kind == "features" else (None, source)
    if data:
        options.refuse_any({"items": items}, "is only for a pool of features")
    if data.kind == "images" if data else not items:
        options.refuse_any({"hide": hide, "hints": hints}, "needs --items or --data")
    named = dict.fromkeys(classes, "") | (read_classes(class_file) if class_file else {})
    campaign = Campaign(path, pool, n_threads)
    settings |= {"data": data, "hints": hints, "classes": named or None}
    note_left_out(campaign.create(items, hide, staged, **settings))
    note(f"Started {path} on {count(campaign.summary()['n_rows'], 'row')}.")
    _note_columns(campaign.items([]).columns, source.id_column)
    note_standing(campaign)


def _note_columns(shown: list[str], id_column: str | None) -> None:
    from ..tables.names import LABEL_NAMES

    for name in shown:
        if name.casefold() in LABEL_NAMES:
            note(f"Labellers will see the column {name!r}. To hide it, start anew with --hide.")
        elif name.casefold() == "id" and not id_column:
            note(f"Ids are row positions. To use the column {name!r}, start anew with --id-column.")


@click.command()
@opens_campaign
@click.argument("file", type=FILE_OR_FOLDER)
@_items
@option("--id-column", metavar="NAME", help="Column of ids. [default: the campaign's]")
@option("--only-new", is_flag=True, help="Pass over ids that the campaign has already.")
@options.force
@sources.spelling
def add(campaign: "Campaign", file: Path, **settings: Any) -> None:
    """Append rows: a table, images or features, like those that began it.

    Labels, skips and pending batches are kept. A certificate does not cover the new rows.
    """
    n_added, n_known = campaign.add(file, **settings)
    note(f"Added {count(n_added, 'row')}" + (f"; {n_known:,} were known." if n_known else "."))
    note_standing(campaign)


@click.command()
@options.campaign_file
@reads_rows(sources.pool_option, may_lack=True)
def features(path: Path, source: "Source", n_threads: int | None) -> None:
    """Move to new features for the same rows, and keep every label.

    With no file, the campaign's own items are encoded again, as with a better --embedder.
    """
    from ..campaign.steps import Campaign

    campaign = Campaign(path, n_threads=n_threads)
    campaign.replace_features(source)
    note(f"Moved to the new features, with {count(campaign.summary()['n_labelled'], 'label')}.")


def _names(flag: str, metavar: str, text: str, **settings: Any) -> options.Decorator:
    settings |= {"multiple": True, "callback": options.names}
    return option(flag, metavar=metavar, help=f"{text} Repeatable.", **settings)


@click.command()
@opens_campaign
@_names("--add", "NAME", "Offer a new class.")
@_names("--rename", "OLD NEW", "Rename a class, or merge it into NEW if that exists.", nargs=2)
@_names("--drop", "NAME", "Retire a class. Its rows are asked for again.")
def classes(campaign: "Campaign", **edits: Any) -> None:
    """List the classes, or add, rename, merge and drop some."""
    before = campaign.summary()
    if given(edits):
        campaign.edit_classes(**edits)
    summary = campaign.summary()
    names = {*edits["add"], *(str(name) for name, _ in before["classes"])}
    for old, new in edits["rename"]:
        if new in names - {old}:
            note(f"Merged {old!r} into {new!r}.")
        names = names - {old} | {new}
    if n_freed := max(before["n_labelled"] - summary["n_labelled"], 0):
        note(f"{count(n_freed, 'row')} lost the label, and can be asked for again.")
    for line in table([[name, f"{n:,}"] for name, n in summary["classes"]]):
        click.echo(line)


@click.command()
@opens_campaign
@options.goal
@option("--clear", is_flag=True, help="Remove the goal.")
def goal(campaign: "Campaign", clear: bool, **changes: Any) -> None:
    """Show, set or change the goal. Every label is kept."""
    if clear:
        options.refuse_any(changes, "does not go with --clear")
    if clear or given(changes):
        campaign.set_goal(**given(changes))
    summary = campaign.summary()
    click.echo(summary.get("status", "There is no goal."))
    note(f"Next: {next_step(campaign.path, summary)}")


@click.command()
@opens_campaign
@click.argument("new", type=NEW_FILE)
@options.goal
@options.overlap
@options.seed
def carry_on(campaign: "Campaign", new: Path, seed: int, **settings: Any) -> None:
    """Carry a staged run's labels on to an ordinary campaign in a NEW file."""
    from ..campaign.steps import Campaign

    campaign.carry_on(new, random_state=seed, **given(settings))
    started = Campaign(new)
    note(f"Started {new} with {count(started.summary()['n_labelled'], 'label')}.")
    note_standing(started)
