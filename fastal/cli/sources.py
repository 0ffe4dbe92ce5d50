"""The options that say where rows come from: a pool of features, or raw data."""

from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE_OR_FOLDER, Command, Decorator, columns, given, option, stacked

if TYPE_CHECKING:
    from ..campaign.source import Source

_FOR_POOLS = ("array", "scheduler")
_FOR_TABLES = ("text", "categories", "numbers", "dates", "dayfirst")
_FOR_BOTH = ("id_column", "ignore", "keep", "decimal")
RARE = ("array", "ignore", "keep", "decimal", "dayfirst", "scheduler", "n_threads")
"""The options that a command's help lists last."""

array = option("--array", metavar="NAME", help="The pool's .npz array, or its column of vectors.")
embedder = option("--embedder", metavar="NAME", help="A model on Hugging Face, or its folder.")
spelling = stacked(
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt."),
    option("--dayfirst/--monthfirst", default=None, help="How to read 01/02/2024, if in doubt."),
)
_pool_options = stacked(
    array,
    columns("--ignore", text="Not a feature."),
    columns("--keep", text="A feature, though it looks like an id or a label."),
    option("--scheduler", metavar="ADDRESS", help="Leave a .npy pool to this Dask cluster."),
    options.threads,
)
_raw_options = stacked(
    option("--data", type=FILE_OR_FOLDER, help="A table of raw data, to make features from."),
    option("--images", type=click.Path(True, False, path_type=Path), help="A folder of pictures."),
    columns("--text", text="Texts to embed."),
    columns("--category", "categories", text="Categories, whatever they look like."),
    columns("--number", "numbers", text="Numbers, likewise."),
    columns("--date", "dates", text="Dates, likewise."),
    embedder,
)
pool_option = option("--pool", type=FILE_OR_FOLDER, help="Features: .npy, .npz or a table.")
moved_pool = option(
    "--pool", type=FILE_OR_FOLDER, help="The pool, if it has moved or is not known."
)
pool_argument = click.argument("pool", type=FILE_OR_FOLDER, required=False)


def reads_rows(pool: Decorator, may_lack: bool = False) -> Decorator:
    """Give a command its ``source``: a `PoolFile`, or `RawData` if any option is for that."""

    def decorate(command: Command) -> Command:
        @stacked(pool, _raw_options, options.id_column, _pool_options, spelling)
        @wraps(command)
        def reading(
            pool: Path | None, data: Path | None, images: Path | None, **arguments: Any
        ) -> None:
            from ..campaign.raw import RawData

            paths = [path for path in (pool, data, images) if path]
            if len(paths) > 1 or not (paths or may_lack):
                raise click.UsageError("Give one of a pool, --data and --images.")
            for_pools, for_tables, for_both, model = (
                given({name: arguments.pop(name) for name in names})
                for names in (_FOR_POOLS, _FOR_TABLES, _FOR_BOTH, ["embedder"])
            )
            if pool and not (for_tables or model):
                return command(source=_pool_file(pool, **for_pools, **for_both), **arguments)
            options.refuse_any(for_pools, "is only for a pool of features")
            if images:
                options.refuse_any(for_tables | for_both, "does not go with --images")
            path = paths[0] if paths else None
            source = RawData(path, bool(images), **for_tables, **for_both, **model)
            return command(source=source, **arguments)

        return reading

    return decorate


def opens_campaign(command: Command) -> Command:
    """Give a command that needs the pool a `Campaign` as its first argument."""

    @stacked(options.campaign_file, moved_pool, _pool_options)
    @wraps(command)
    def opening(path: Path, pool: Path | None, n_threads: int | None, **arguments: Any) -> None:
        from ..campaign.steps import Campaign

        settings = {name: arguments.pop(name) for name in (*_FOR_POOLS, "ignore", "keep")}
        command(Campaign(path, _pool_file(pool, **settings), n_threads), **arguments)

    return opening


def _pool_file(path: Path | None, scheduler: str | None = None, **settings: Any) -> "Source":
    from ..campaign.poolfile import PoolFile

    if scheduler:
        from distributed import Client

        click.get_current_context().with_resource(Client(scheduler, timeout=10))
    return PoolFile(path, on_cluster=bool(scheduler), **settings)
