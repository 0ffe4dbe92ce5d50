"""A vision model's resizing, cropping and scaling of pixels, as transformers does them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from .model_files import ModelFiles

BILINEAR, BICUBIC = 2, 3  # Pillow's numbers
CONVNEXT_UNCROPPED = 384
"""From this side on, ConvNeXt's processor squeezes the whole picture and ignores crop_pct."""

_PLAIN = {"size": 224, "resample": BICUBIC, "image_mean": 0.5, "image_std": 0.5}
_CROPPED = {"do_center_crop": True, "crop_size": 224}
_SHORT_SIDE = {"default_to_square": False}
_CLIP = {
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
PROCESSORS: dict[str, dict[str, Any]] = {
    "Beit": _PLAIN | {"crop_size": 224},
    "Bit": _PLAIN | _CROPPED | _SHORT_SIDE | _CLIP,
    "CLIP": _PLAIN | _CROPPED | _SHORT_SIDE | _CLIP,
    "ConvNext": _PLAIN | _SHORT_SIDE | {"size": 384, "crop_pct": 0.875},
    "DeiT": _PLAIN | _CROPPED | {"size": 256},
    "DINOv3ViT": _PLAIN | _IMAGENET | {"resample": BILINEAR},
    "MobileNetV2": _PLAIN | _CROPPED | _SHORT_SIDE | {"size": 256, "resample": BILINEAR},
    "Siglip": _PLAIN,
    "ViT": _PLAIN | {"resample": BILINEAR},
}
"""The image processors that are computed here, with what each assumes where its file is silent."""
USUAL_PROCESSORS = {
    **{name.lower(): name for name in PROCESSORS},
    **dict.fromkeys(("convnextv2", "regnet", "resnet"), "ConvNext"),
    **dict.fromkeys(("ijepa", "swin", "swinv2", "vit_msn"), "ViT"),
    "dinov2": "Bit",
}
"""The processor for each type of model, for a file that names none."""
STEPS = {"do_resize", "do_center_crop", "do_rescale", "do_normalize", "do_convert_rgb"}
"""The steps that are computed here. Each other one has a key that starts with "do_" too."""


@dataclass(frozen=True)
class Preprocessing:
    """Resize to ``resized``, keep the middle ``size``, and standardise. Sizes are width first.

    One number for ``resized`` is the length of the short side.
    """

    resized: int | tuple[int, int]
    size: tuple[int, int]
    resample: int
    mean: np.ndarray
    std: np.ndarray

    def pixels(self, image: Any, is_whole: bool) -> np.ndarray:
        """Give a batch of one image. A whole one is squeezed to the size, and not cropped."""
        box = None
        if not is_whole:
            # Scale and crop in one step, so that a strip stays small.
            sides, scaled = np.array(image.size), np.array(self.resized)
            scaled = scaled if scaled.ndim else sides * scaled // sides.min()
            corner = (scaled - self.size) // 2
            box = tuple((np.array([corner, corner + self.size]) * sides / scaled).ravel())
        values = (np.asarray(image.resize(self.size, self.resample, box)) - self.mean) / self.std
        return np.ascontiguousarray(values.transpose(2, 0, 1)[None])


def read_preprocessing(files: ModelFiles, version: int) -> Preprocessing:
    """Read a model's preprocessor_config.json, or refuse what is not computed here."""
    if not (given := files.settings("preprocessor_config.json")):
        raise files.refusal("has no preprocessor_config.json, so reads no images")
    config = _completed(files, given) if version > 1 else given
    if version == 1:
        config["size"].pop("longest_edge", None)
    resized = _size(files, config.get("size"), config.get("default_to_square", True))
    size = (resized, resized) if isinstance(resized, int) else resized
    if config.get("do_center_crop"):
        size = _size(files, config.get("crop_size"), True)
    mean, std, unit = config.get("image_mean", 0), config.get("image_std", 1), 255
    if version == 1:
        resized = resized if isinstance(resized, int) else size
    else:
        if config.get("crop_pct") and isinstance(resized, int):
            resized = int(resized / config["crop_pct"]) if resized < CONVNEXT_UNCROPPED else size
        if (np.array(resized) < size).any():
            raise files.refusal("has a crop_size above its size, and fastal does not pad images")
        if not config.get("do_normalize", True):
            mean, std = 0, 1
        unit = 1 / config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    mean, std = (np.float32(unit) * np.array(values, np.float32) for values in (mean, std))
    return Preprocessing(resized, size, config.get("resample", BICUBIC), mean, std)


def _completed(files: ModelFiles, given: dict[str, Any]) -> dict[str, Any]:
    """Fill in the processor's defaults, and refuse a step that would be left out."""
    given = {key: value for key, value in given.items() if value is not None}
    model_type = str(files.settings("config.json").get("model_type"))
    named = given.get("image_processor_type") or given.get("feature_extractor_type") or ""
    kind = re.sub("(ImageProcessor|FeatureExtractor).*", "", named)
    if kind and kind not in PROCESSORS:
        raise files.refusal(f"prepares images with {named}, which fastal does not compute")
    usual = USUAL_PROCESSORS.get(model_type.removesuffix("_vision_model"))
    kind = kind or usual or ("ConvNext" if "crop_pct" in given else "")
    config = PROCESSORS.get(kind, {}) | given
    unknown = {key for key in config if key.startswith("do_")} - STEPS - {"do_reduce_labels"}
    unknown |= {"use_square_size"} if kind == "ConvNext" else {"use_square_size", "crop_pct"}
    if keys := sorted(key for key in unknown if config.get(key)):
        raise files.refusal(f"has a setting, {keys[0]}, that fastal does not follow")
    resized = _size(files, config.get("size"), config.get("default_to_square", True))
    is_cropped = config.get("do_center_crop") or config.get("crop_pct")
    if not config.get("do_resize", True) or (kind and isinstance(resized, int) and not is_cropped):
        raise files.refusal("takes images of many sizes (do_resize or do_center_crop is off)")
    return config


def _size(files: ModelFiles, size: Any, is_square: bool) -> Any:
    """Read a size in any of its spellings, as a width and a height or as the short side."""
    if isinstance(size, dict):
        size = {key: value for key, value in size.items() if value}
    match size:
        case int():
            return (size, size) if is_square else size
        case [int(height), int(width)] | {"height": int(height), "width": int(width)}:
            return width, height
        case {"shortest_edge": int(side)} if len(size) == 1:
            return side
    raise files.refusal(f"gives its images' size as {size}, which fastal does not follow")
