"""The ``fastal`` command: it parses arguments, calls the library and words the result.

Commands import the library when they run, so that ``--help`` and ``status`` start quickly.
"""

import errno
import gc
import io
import logging
import sys
from functools import partial
from typing import Any

import click

from ..errors import FastalError, cause_of
from . import results, rounds, setup, tools
from .demo import demo
from .sources import RARE
from .wording import note, worded

_OBJECTS_PER_COLLECTION = 100_000  # a few MB of garbage at most
# The extras that bring each optional package, since one feature may need several.
_EXTRAS = {
    "dask": ("dask", "distributed"),
    "excel": ("openpyxl",),
    "images": ("pillow", "huggingface_hub", "onnx", "onnxruntime", "safetensors"),
    "plot": ("matplotlib",),
    "text": ("tokenizers", "huggingface_hub", "onnx", "onnxruntime", "safetensors"),
    "web": ("flask", "waitress"),
}
_SECTIONS = {
    "Set up": [setup.init, setup.goal, setup.add, setup.classes, setup.features, setup.carry_on],
    "Label": [
        *(rounds.label, rounds.ask, rounds.tell, rounds.review, rounds.audit),
        *(rounds.pending, rounds.release, rounds.label_studio),
    ],
    "Get results": [
        *(results.status, results.report, results.auto_label),
        *(results.predict, results.export, results.apply),
    ],
    "Without a campaign": [tools.simulate, tools.select, demo],
}


class _Notes(logging.Handler):
    """Prints the library's notes, with their remedies as flags."""

    def emit(self, record: logging.LogRecord) -> None:
        note(worded(record.msg))


class _Commands(click.Group):
    """Lists commands in the order of use, and turns users' mistakes into messages."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(str(one.name), one.get_short_help_str(80)) for one in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as `tell` reads, whatever the locale
        # A table is millions of strings, and the collector would walk them over and over.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        logger, handler = logging.getLogger("fastal"), _Notes()
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        ctx.call_on_close(lambda: logger.removeHandler(handler))
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except ModuleNotFoundError as error:
            module = str(error.name)
            if "." in module or module in sys.stdlib_module_names:  # no package would bring it
                raise
            message = _missing(module)
        except OSError as error:
            if error.errno == errno.EPIPE:  # click ends quietly
                raise
            message = cause_of(error)
        except UnicodeEncodeError as error:  # a name that an earlier fastal let in
            broken = ascii(error.object[max(error.start - 20, 0) : error.end])
            message = f"Cannot write {broken}, which holds half of a character. Rename it."
        except MemoryError as error:
            message = f"Out of memory. {error}"
        except FastalError as error:
            message = worded(error, self.commands[str(ctx.invoked_subcommand)])
        raise click.ClickException(message)


def _missing(module: str) -> str:
    package = "pillow" if module == "PIL" else module
    extras = ",".join(extra for extra, packages in _EXTRAS.items() if package in packages)
    whole = f' For all that goes with it, run pip install ".[{extras}]" in fastal\'s clone.'
    return f"This needs {package}, which is missing: pip install {package}.{whole * bool(extras)}"


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fastal")
def main() -> None:
    """Choose which rows to label next, and get labels for the rest.

    \b
      fastal init work.db --data mail.csv --text body --class spam --class ham --max-error 0.02
      fastal label work.db      # in the browser; or ask for sheets, and tell them
      fastal status work.db
      fastal predict work.db -o labels.csv
    """  # noqa: D301 - \b keeps click from rewrapping


for _command in main.commands.values():
    _command.params.sort(key=lambda one: one.name in RARE)
