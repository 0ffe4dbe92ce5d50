"""Models other than the default ones give their own vectors, or are refused."""

import hashlib

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("onnxruntime")

from fastal.errors import FastalError
from fastal.features import Encoder, embed_images, embed_texts

from .models import WEIGHTS, image_model, text_model, unit, write_json

PIXELS = np.random.default_rng(0).integers(256, size=(8, 12, 3), dtype=np.uint8)
AS_IT_IS = {"size": {"height": 8, "width": 12}, "image_mean": 0.5, "image_std": 0.5}
TOKENS = (PIXELS / 127.5 - 1).reshape(-1, 3)
PROMPT = {"config_sentence_transformers.json": {"prompts": {"q": "c "}, "default_prompt_name": "q"}}


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    return tmp_path / "a.png"


@pytest.mark.parametrize("data", ["model.onnx.data", "weights.bin"])
def test_models_with_one_graph_and_other_weights_are_told_apart(tmp_path, data):
    for name, weights in {"one": WEIGHTS, "other": -WEIGHTS}.items():
        folder = text_model(tmp_path / name, weights=weights, data=data)
        found = embed_texts(["b"], folder, cache=tmp_path / "cache")
        assert np.allclose(found, unit(weights[1]))
    with pytest.raises(FastalError, match="not the model"):
        Encoder({"body": ["b"]}, text="body", model=folder).use_model(tmp_path / "one")
    (folder / data).unlink()
    with pytest.raises(FastalError, match=f"lacks {data}"):
        embed_texts(["b"], folder)


@pytest.mark.parametrize(
    ("outputs", "settings", "expected"),
    [
        ({"logits": "max", "last_hidden_state": "tokens"}, {}, WEIGHTS[:2].mean(axis=0)),
        ({"token_embeddings": "tokens", "sentence_embedding": "max"}, {}, WEIGHTS[:2].max(axis=0)),
        ({"last_hidden_state": "tokens", "text_embeds": "max"}, {}, WEIGHTS[:2].max(axis=0)),
        ({"output_0": "tokens"}, {}, WEIGHTS[:2].mean(axis=0)),
        (None, PROMPT, WEIGHTS.mean(axis=0)),
        (None, PROMPT | {"1_Pooling/config.json": {"include_prompt": False}}, WEIGHTS[:2].sum(0)),
        (None, {"config_sentence_transformers.json": {"truncate_dim": 2}}, WEIGHTS[:2, :2].sum(0)),
        (None, {"sentence_roberta_config.json": {"max_seq_length": 1}}, WEIGHTS[0]),
    ],
)
def test_a_text_model_gives_its_own_vector(tmp_path, outputs, settings, expected):
    write_json(text_model(tmp_path, outputs), settings)
    assert np.allclose(embed_texts(["a b"], tmp_path), unit(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("outputs", "settings", "cause"),
    [
        ({"logits": "max"}, {}, "scores"),
        ({"logits": "tokens"}, {}, "scores"),
        ({"output_0": "tokens"}, {"config.json": {"vocab_size": 5}}, "scores"),
        (None, {"config.json": {"model_type": "siglip_text_model"}}, "padded"),
        (None, {"modules.json": [{"type": "Pooling", "path": "1_Pooling"}]}, "lacks 1_Pooling"),
        (None, {"modules.json": [{"type": "Pooling", "path": "2_Pooling"}]}, "2_Pooling"),
        (None, {"sentence_bert_config.json": {"tokenizer_args": {"x": 1}}}, "tokenizer_args"),
        (
            {"sentence_embedding": "max"},
            PROMPT | {"1_Pooling/config.json": {"include_prompt": False}},
            "include_prompt",
        ),
    ],
)
def test_a_text_model_is_refused_if_its_vector_cannot_be_had(tmp_path, outputs, settings, cause):
    write_json(text_model(tmp_path, outputs), settings)
    with pytest.raises(FastalError, match=cause):
        embed_texts(["a b"], tmp_path)


@pytest.mark.parametrize(
    ("model_type", "outputs", "expected"),
    [
        ("vit", {"logits": "max", "last_hidden_state": "tokens"}, TOKENS[0]),
        ("vit", {"pooler_output": "max", "last_hidden_state": "tokens"}, TOKENS[0]),
        ("swin", {"last_hidden_state": "tokens"}, TOKENS.mean(axis=0)),
        ("siglip", {"last_hidden_state": "tokens", "pooler_output": "max"}, TOKENS.max(axis=0)),
        ("other", {"pooler_output": "pixels", "image_embeds": "max"}, TOKENS.max(axis=0)),
    ],
)
def test_an_image_model_gives_its_own_vector(tmp_path, photo, model_type, outputs, expected):
    image_model(tmp_path, model_type, AS_IT_IS, outputs)
    assert np.allclose(embed_images([photo], tmp_path), unit(expected), atol=1e-5)


SQUEEZED = np.asarray(Image.fromarray(PIXELS).resize((4, 4), Image.Resampling.BILINEAR))


@pytest.mark.parametrize(
    ("model_type", "settings", "expected"),
    [
        ("vit", AS_IT_IS | {"do_normalize": False}, PIXELS / 255),
        ("vit", AS_IT_IS | {"do_rescale": False}, PIXELS - 0.5),
        ("vit", AS_IT_IS | {"rescale_factor": 0.01}, PIXELS / 100 - 0.5),
        ("vit", {"size": 4}, SQUEEZED / 255 - 0.5),
        ("deit", {"size": [8, 12], "crop_size": 4}, PIXELS[2:6, 4:8] / 255 - 0.5),
        ("dinov2", {"size": 8, "crop_size": 8, "do_normalize": False}, PIXELS[:, 2:10] / 255),
        ("resnet", {"size": {"shortest_edge": 4}, "crop_pct": 0.5}, PIXELS[2:6, 4:8] / 255 - 0.5),
    ],
)
def test_pixels_are_prepared_as_the_model_says(tmp_path, photo, model_type, settings, expected):
    image_model(tmp_path, model_type, settings, {"image_embeds": "pixels"})
    found = embed_images([photo], tmp_path)
    assert np.allclose(found, unit(expected.transpose(2, 0, 1).ravel()), atol=1e-6)


@pytest.mark.parametrize(
    ("model_type", "settings", "output", "cause"),
    [
        ("vit", {}, {"logits": "max"}, "scores"),
        ("siglip", {}, {"last_hidden_state": "tokens"}, "pooler_output"),
        ("convnext", {}, {"last_hidden_state": "pixel_values"}, "pooler_output"),
        ("other", {"do_flip_channel_order": True}, None, "do_flip_channel_order"),
        ("other", {"image_processor_type": "LevitImageProcessor"}, None, "Levit"),
        ("vit", {"do_resize": False}, None, "do_resize"),
        ("deit", {"crop_size": 20}, None, "crop_size"),
        ("vit", {"size": {"shortest_edge": 8, "longest_edge": 9}}, None, "longest_edge"),
    ],
)
def test_an_image_model_is_refused_if_its_vector_cannot_be_had(
    tmp_path, photo, model_type, settings, output, cause
):
    image_model(tmp_path, model_type, AS_IT_IS | settings, output or {"image_embeds": "max"})
    with pytest.raises(FastalError, match=cause):
        embed_images([photo], tmp_path)


def saved_without_a_version(kind, folder, n_features, files):
    digests = b"".join(hashlib.sha256((folder / file).read_bytes()).digest() for file in files)
    column = {"kind": kind, "name": "x", "n_features": n_features, "description": ""}
    column |= {"model": str(folder), "checksum": hashlib.sha256(digests).hexdigest()}
    return Encoder.from_dict({"columns": [column], "left_out": {}, "spelling": {}})


def test_an_earlier_encoder_goes_on_giving_the_rows_that_its_model_learned_from(tmp_path, photo):
    folder = text_model(tmp_path / "text", {"logits": "max"}, data="model.onnx.data")
    files = "config.json", "tokenizer.json", "model.onnx"
    found = saved_without_a_version("text", folder, 5, files).transform(["a b"])
    assert np.allclose(found, unit(WEIGHTS[:2].max(axis=0)))
    settings = AS_IT_IS | {"do_normalize": False}
    folder = image_model(tmp_path / "image", "swin", settings, {"last_hidden_state": "tokens"})
    files = "config.json", "preprocessor_config.json", "model.onnx"
    found = saved_without_a_version("image", folder, 3, files).transform([photo])
    assert np.allclose(found, unit(TOKENS[0]), atol=1e-6)
