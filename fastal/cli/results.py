"""The commands that show where a campaign stands, and take its labels and its model out."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options, sources
from .options import FILE, FILE_OR_FOLDER, NEW_FILE, SHARE, option
from .sources import opens_campaign
from .status import assessed, status_lines
from .wording import count, note

if TYPE_CHECKING:
    from ..campaign.steps import Campaign


@click.command()
@options.campaign_file
@option("--json", "as_json", is_flag=True, help="Print it all as JSON.")
@sources.moved_pool
def status(path: Path, as_json: bool, pool: Path | None) -> None:
    """Show counts, classes, labellers, the goal and what to do next."""
    from ..campaign import read_record

    with read_record(path) as record:
        summary, leak = record.summary(), record.leak_note()
    if not summary["is_current"]:
        from ..campaign.poolfile import PoolFile
        from ..campaign.steps import Campaign

        summary = assessed(Campaign(path, PoolFile(pool)))
    summary["leak_note"] = leak
    click.echo(json.dumps(summary) if as_json else "\n".join(status_lines(path, summary)))


@click.command()
@options.campaign_file
@options.picture("report.png")
def report(path: Path, output: Path) -> None:
    """Draw progress, class balance, and the way to the goal or any stages."""
    from .. import plots
    from ..campaign import read_record
    from ..tables.text import writing

    with read_record(path) as record:
        pass
    with writing(output, None) as stream:
        plots.report(record).savefig(stream, format=output.suffix[1:])
    note(f"Wrote {output}.")


@click.command()
@opens_campaign
@option("--max-error", type=SHARE, default=0.02, help="The share of wrong labels to allow.")
@option("--confidence", type=SHARE, default=0.95, help="How sure to be of that.")
def auto_label(campaign: "Campaign", max_error: float, confidence: float) -> None:
    """Certify the surest predictions from an audit.

    predict gives them the source "audited". A try that certifies nothing changes nothing.
    """
    summary = campaign.summary()
    if summary["task"] == "regression" and not summary.get("goal"):
        raise click.ClickException(
            "A predicted number is neither right nor wrong without a tolerance. To set one, run "
            "fastal goal with --tolerance."
        )
    click.echo(campaign.auto_label(max_error, confidence).message)


@click.command()
@opens_campaign
@options.labels_output
@options.with_items
@option("--human-only", is_flag=True, help="Only the rows that people have labelled.")
@options.raw
def predict(campaign: "Campaign", **settings: Any) -> None:
    """Write every row's id, label, confidence and source.

    The source is human (told), audited (certified), pseudo (eliminated by a stage) or predicted.
    """
    sources = campaign.predict(**settings)
    note(f"Wrote labels: {', '.join(f'{n:,} {name}' for name, n in sources.items()) or 'none'}.")
    if campaign.summary().get("goal") and not settings["human_only"]:
        summary = assessed(campaign)
        note(summary["status"] if summary["done"] else f"Not certified yet. {summary['status']}")


@click.command()
@opens_campaign
@option("-o", "--output", type=NEW_FILE, default="model.npz", help="An .npz file.")
def export(campaign: "Campaign", output: Path) -> None:
    """Write the model and its encoding to one file, for apply."""
    campaign.export(output)
    note(f"Wrote {output} ({output.stat().st_size / 1e6:.2g} MB).")


@click.command()
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.argument("path", metavar="FILE", type=FILE_OR_FOLDER)
@options.labels_output
@options.id_column
@options.with_items
@options.raw
@options.force
@sources.embedder
@sources.array
@sources.spelling
@options.threads
def apply(**settings: Any) -> None:
    """Label new rows with an exported model.

    FILE is a table, a folder of images or features, like those that the campaign began with.
    """
    from ..campaign.predictions import apply_model

    note(f"Wrote {count(apply_model(**settings), 'label')}.")
