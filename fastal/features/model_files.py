"""The files of a pretrained model on this machine."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import FastalError

TEXT_SETTINGS = (
    "config.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
IMAGE_SETTINGS = ("config.json", "preprocessor_config.json")
SETTINGS = (*TEXT_SETTINGS, "preprocessor_config.json")
SENTENCE_SETTINGS = "sentence_*_config.json"
"""Early sentence models put their architecture's name where later ones have "bert"."""
SAFETENSORS = "model.safetensors"
ONNX = ("onnx/model.onnx", "model.onnx")


@dataclass(frozen=True)
class ModelFiles:
    """A model on this machine. Its name is a folder, or a hub name with its commit.

    ``data`` lists the files in which an ONNX graph keeps its weights.
    """

    name: str
    folder: Path
    weights: str = ""
    data: tuple[str, ...] = ()

    def settings(self, file: str) -> Any:
        """Read one of the JSON files, as empty if it is absent."""
        path = self.folder / file
        try:
            values = json.loads(path.read_bytes()) if path.exists() else {}
            return values if file == "modules.json" else dict(values)
        except (ValueError, TypeError, RecursionError) as error:
            raise FastalError(f"{path} is damaged: {error}") from None

    def sentence_files(self) -> list[str]:
        """List the files that may hold a sentence model's own settings."""
        return sorted(path.name for path in self.folder.glob(SENTENCE_SETTINGS))

    def checksum(self, version: int) -> str:
        """Give a SHA-256 of every file that bears on the vectors, for an `Embedded.version`."""
        files = [*SETTINGS, self.weights, f"{self.weights}_data"]
        if version > 1:
            files += [*self.data, *self.sentence_files()]
        whole = hashlib.sha256()
        for file in dict.fromkeys(files):
            if (self.folder / file).exists():
                with (self.folder / file).open("rb") as stream:
                    whole.update(hashlib.file_digest(stream, "sha256").digest())
        return whole.hexdigest()

    def refusal(self, cause: str) -> FastalError:
        """Give the error for a model whose own vectors cannot be computed."""
        return FastalError(f"the model {self.name!r} {cause}", model="use another")
