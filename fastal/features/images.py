"""Image files to vectors."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import FastalError
from ..tables.cells import texts_of
from .columns import Job
from .embedding import Embedded
from .model_files import IMAGE_SETTINGS, ModelFiles
from .pictures import UnreadableImage, open_image, unreadable_images
from .preprocessing import read_preprocessing

MOST_NAMED = 20
CLASS_TOKEN = {"deit", "dinov2", "dinov2_with_registers", "dinov3_vit", "vit", "vit_msn"}
"""The types of model whose vector is their first token's."""
MEAN_TOKEN = {"ijepa", "swin", "swinv2"}
"""Those whose vector is the mean of their tokens'."""
NORMALISED_MAP = {"convnext", "convnextv2"}
"""Convolutional networks whose vector is more than the mean of their last map."""


class ImageNetwork:
    """A model's own preparation of pixels, the model, and its pooling."""

    def __init__(self, files: ModelFiles, version: int) -> None:
        from PIL import Image

        from .graphs import TOKENS, feature_output, open_session

        self.preprocessing, self.is_whole = read_preprocessing(files, version), False
        size = self.preprocessing.size
        self.session = open_session(files, ["pixel_values"], size=size)
        names = [port.name for port in self.session.get_outputs()]
        blank = {"pixel_values": self.preprocessing.pixels(Image.new("RGB", size), True)}
        outputs = dict(zip(names, self.session.run(names, blank), strict=True))
        self.output, self.takes_mean = names[0], False
        if version > 1:
            kind = files.settings("config.json").get("model_type")
            order = [TOKENS] if kind in CLASS_TOKEN else ["pooler_output", TOKENS]
            self.output = feature_output(files, outputs, ["image_embeds", *order])
            self.takes_mean, n_axes = kind in MEAN_TOKEN, outputs[self.output].ndim
            is_unknown = n_axes == 3 and kind not in CLASS_TOKEN | MEAN_TOKEN
            if is_unknown or (n_axes == 4 and kind in NORMALISED_MAP):
                raise files.refusal(
                    f"gives a vector for each patch, and fastal cannot pool those of a {kind!r} "
                    "model; export it to ONNX with its pooler_output"
                )
        self.n_features = self._pooled(outputs[self.output]).shape[1]

    def batches(self, items: Sequence[str]) -> list[tuple[list[int], Any, bool]]:
        """Give each image a batch of its own, since its patches fill the matrix products."""
        return [([place], path, False) for place, path in enumerate(items)]

    def run(self, batch: str) -> np.ndarray:
        """Embed the image at a path."""
        image = open_image(batch, 2 * max(self.preprocessing.size))
        pixels = self.preprocessing.pixels(image, self.is_whole)
        return self._pooled(self.session.run([self.output], {"pixel_values": pixels})[0])

    def _pooled(self, output: np.ndarray) -> np.ndarray:
        if output.ndim == 4:  # a convolutional network's map
            return output.mean(axis=(2, 3))
        if output.ndim == 3:
            return output.mean(axis=1) if self.takes_mean else output[:, 0]
        return output


@dataclass(frozen=True)
class Picture(Embedded):
    """A column of paths of images.

    With ``is_whole``, the model gets all of each picture, even if its own habit is to crop.
    """

    kind = "image"
    default_model = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
    settings = IMAGE_SETTINGS
    load = staticmethod(ImageNetwork)
    is_whole: bool = field(default=False, kw_only=True)

    @classmethod
    def fit(cls, name: str, _: np.ndarray, model: str | os.PathLike[str] | None = None) -> Self:
        """Let the default model see up to the edges, as labellers do. Others keep their crop."""
        return replace(super().fit(name, _, model), is_whole=model is None)

    def network(self) -> Any:
        network: Any = copy(super().network())  # columns share the loaded model
        network.is_whole = self.is_whole
        return network

    def read(self, values: np.ndarray, job: Job) -> list[str]:
        return texts_of(values)

    def content(self, item: str) -> bytes:
        try:
            content = Path(item).read_bytes() if Path(item).is_file() else b""
        except OSError:
            return b""  # it has no entry in the cache, and `run` names the cause
        return bytes([self.is_whole]) + content

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        try:
            return super().transform(values, job)
        except UnreadableImage as error:
            causes = unreadable_images(self.read(values, job), job.n_threads)
            lines = [f"{path}: {cause}" for path, cause in causes.items()]
            lines[MOST_NAMED:] = [f"and {len(lines) - MOST_NAMED:,} more"] * bool(
                lines[MOST_NAMED:]
            )
            raise FastalError(f"some images cannot be read: {'; '.join(lines)}") from error
