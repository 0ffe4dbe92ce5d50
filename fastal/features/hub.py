"""A pretrained model's files, from a folder or the Hugging Face hub.

Only JSON, safetensors and ONNX files are fetched or read: no code and no pickle.
"""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import FastalError
from .model_files import (
    ONNX,
    SAFETENSORS,
    SENTENCE_SETTINGS,
    SETTINGS,
    ModelFiles,
)


def locate(model: str | os.PathLike[str], settings: Sequence[str] = ()) -> ModelFiles:
    """Find a model's files, and download those that are not on this machine yet.

    Each of ``settings`` must then be here, or be known not to belong to the model.
    """
    from .graphs import can_build, data_files

    name, folder = os.fspath(model), Path(model).expanduser()
    is_local = folder.is_dir()
    if is_local:
        name = str(folder := folder.resolve())
    else:
        folder = _download(name, [*SETTINGS, SENTENCE_SETTINGS])
        name = f"{name.partition('@')[0]}@{folder.name}"
        _check_absent(name, folder, settings)

    def lacking(*files: str) -> list[str]:
        if not is_local and not all((folder / file).is_file() for file in files):
            # The hub warns if no pattern matches, and config.json always does.
            _download(name, [*map(glob.escape, files), "config.json"], is_quick=False)
        return [file for file in files if not (folder / file).is_file()]

    files = ModelFiles(name, folder)
    choices = (SAFETENSORS, *ONNX) if can_build(files.settings("config.json")) else ONNX
    weights = next((file for file in choices if not lacking(file)), None)
    if weights is None:
        if not is_local:
            _check_absent(name, folder, choices)
        raise files.refusal(
            f"has no model.onnx, and is not a BERT or DINOv2 model with {SAFETENSORS}; "
            "export it to ONNX"
        )
    files = replace(files, weights=weights)
    data = data_files(files) if weights in ONNX else ()
    if missing := lacking(*data):
        raise files.refusal(f"lacks {missing[0]}, where its graph keeps weights")
    return replace(files, data=data)


class _NoBar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})


def _download(name: str, patterns: list[str], is_quick: bool = True) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    with _asking_the_hub(f"the model {name!r} is not a folder, and could not be had from the hub"):
        folder = snapshot_download(
            repository,
            revision=revision or None,
            allow_patterns=patterns,
            tqdm_class=_NoBar if is_quick else None,
        )
    return Path(folder)


def _check_absent(name: str, folder: Path, files: Sequence[str]) -> None:
    """Make sure that those files which a download lacks are no part of the model.

    With no network, the hub's client gives whatever part of a model it has. It refuses that only
    if it has saved the list of the model's files, as it does from version 1.22 on.
    """
    from huggingface_hub import list_repo_files, try_to_load_from_cache

    repository, _, commit = name.partition("@")
    # The answer is None unless the file is in the cache, or is noted there as absent.
    unknown = [f for f in files if try_to_load_from_cache(repository, f, revision=commit) is None]
    if unknown and not (folder.parents[1] / "trees" / f"{commit}.json").exists():
        doubt = f"the copy of the model {name!r} in {folder} may be incomplete"
        with _asking_the_hub(f"{doubt}: it has no {', '.join(unknown)}, and the hub cannot say"):
            listed = list_repo_files(repository, revision=commit)
        if missing := [file for file in unknown if file in listed]:
            raise FastalError(f"the download of the model {name!r} lacks {missing[0]}; try again")


@contextmanager
def _asking_the_hub(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub lets its HTTP library's errors through, and that varies
        # The hub reports most failures of the network as a file that its cache lacks.
        is_vague = isinstance(error, FileNotFoundError) and error.__cause__
        source = error.__cause__ if is_vague else error
        cause = str(source).strip().partition("\n")[0]
        raise FastalError(
            f"{failure} ({type(source).__name__}: {cause})",
            model="use another, or a folder that holds it",
        ) from error
