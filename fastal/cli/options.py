"""Arguments and options that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


class Share(click.FloatRange):
    """A fraction, which may be written as a percentage."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if isinstance(value, str) and value.endswith("%"):
            percent: Any = value[:-1]
            value = click.FLOAT.convert(percent, param, ctx) / 100
        return super().convert(value, param, ctx)


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(1)
SHARE = Share(0, 1, min_open=True, max_open=True)
SLACK = Share(0, 1, max_open=True)
SCHEDULE = click.Choice(["sharp", "theory", "simple"])
TASK = click.Choice(["classification", "multilabel", "regression"])


def option(*names: str, **settings: Any) -> Decorator:
    """Declare an option whose help shows its default, and a short name for a number."""
    if isinstance(settings.get("type"), click.IntRange | Share):
        settings["metavar"] = "SHARE" if isinstance(settings["type"], Share) else "N"
    return click.option(*names, show_default=True, **settings)


def columns(*names: str, text: str) -> Decorator:
    """Declare a repeatable option that names a column."""
    return option(*names, metavar="COLUMN", multiple=True, help=f"{text} Repeatable.")


def stacked(*decorators: Decorator) -> Decorator:
    """Join decorators, in the order in which they would be written."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Keep the arguments that the user set."""
    return {name: value for name, value in arguments.items() if not _is_unset(value)}


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def flags_of(command: click.Command) -> dict[str, str]:
    """Map the library's arguments to a command's flags: by its parameter's name, or its own."""
    flags = {}
    for one in command.params:
        if isinstance(one, click.Option):
            flag = max(one.opts, key=len)
            spelled = " or ".join([flag, *one.secondary_opts])
            flags[str(one.name)] = flags[flag.lstrip("-").replace("-", "_")] = spelled
    if "embedder" in flags:  # an encoder's model; --model is a staged run's
        flags["model"] = flags["embedder"]
    return flags


def refuse_any(arguments: dict[str, Any], reason: str) -> None:
    """Refuse the first of these arguments that the user set."""
    for name in given(arguments):
        flag = flags_of(click.get_current_context().command)[name]
        raise click.UsageError(f"{flag} {reason}.")


def _target(ctx: click.Context, parameter: click.Parameter, path: Path | None) -> Path | TextIO:
    return sys.stdout if path in (None, Path("-")) else path


def names(ctx: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """Take the spaces off a name, or off each of several, and refuse a blank one."""
    if not isinstance(value, str):
        return value and tuple(names(ctx, parameter, one) for one in value)
    if not value.strip():
        raise click.BadParameter("A name cannot be blank.")
    return value.strip()


def _picture(ctx: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):  # so never a sheet
        raise click.BadParameter(f"{path} is not a picture's name. End it in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


def output(what: str) -> Decorator:
    """Declare ``-o``, which gives the command a path or standard output as ``target``."""
    text = f"{what} [default: standard output]"
    return option("-o", "--output", "target", type=NEW_FILE, callback=_target, help=text)


def picture(default: str) -> Decorator:
    """Declare ``-o`` for a command that draws."""
    text = "A .png, .svg or .pdf file."
    return option("-o", "--output", type=NEW_FILE, default=default, callback=_picture, help=text)


def by(text: str, **settings: Any) -> Decorator:
    """Declare ``--by``, a labeller's name."""
    return option("--by", metavar="NAME", callback=names, help=text, **settings)


campaign_file = click.argument("path", metavar="CAMPAIGN", type=NEW_FILE)
raw = option("--raw", is_flag=True, help="Put no apostrophe before text that looks like a formula.")
force = option("--force", is_flag=True, help="Go on though a column is unlike the first table's.")
seed = option("--seed", type=click.IntRange(0), default=0, help="Seed of the random choices.")
id_column = option("--id-column", metavar="NAME", help="Column of ids. [default: row positions]")
classes = option(
    "--class", "classes", metavar="NAME", multiple=True, callback=names, help="A class. Repeatable."
)
batch_number = option("--batch", type=COUNT, help="Only this batch; status lists their numbers.")
batch_output = output("A .csv, .tsv, .xlsx or .jsonl sheet, or .json tasks for Label Studio.")
labels_output = output("A .csv, .tsv, .xlsx, .jsonl, .parquet or .ris file.")
with_items = option("--with-items", is_flag=True, help="Add the items' own columns.")
task = option("--task", type=TASK, help="One class a row (the default), a set of tags or a number.")
overlap = option("--overlap", type=Share(0, 1), help="The share of rows for a second labeller.")
threads = option("--threads", "n_threads", type=COUNT, help="By default, one for each processor.")

GOAL_NAMES = ("max_error", "confidence", "find", "recall", "tolerance")
goal = stacked(
    option("--max-error", type=SHARE, help="The goal: at most this share of all labels is wrong."),
    option("--confidence", type=SHARE, help="How sure to be of the goal. [default: 0.95]"),
    option("--find", metavar="CLASS", callback=names, help="Another goal: find this class's rows."),
    option("--recall", type=SHARE, help="The share of that class to find. [default: 0.95]"),
    option("--tolerance", type=float, help="How far off a predicted number may be."),
)
