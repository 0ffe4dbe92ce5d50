import json
import os
import pickle
import re
import shutil
from itertools import count

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from huggingface_hub import constants
from safetensors.numpy import load_file, save_file

from fastal.campaign.raw import RawData
from fastal.campaign.steps import Campaign
from fastal.errors import FastalError
from fastal.features import Encoder, embed_texts, embedding
from fastal.features.cache import VectorCache
from fastal.features.hub import locate
from fastal.features.texts import Text, TextNetwork

TEXTS = [
    "My card has not arrived.",
    "",
    "Où est ma carte ? 我的卡 💳",
    "why was I charged twice " * 200,
]
# The first values of each vector, from sentence-transformers 6.3 on PyTorch.
REFERENCE = [
    [-0.02564, 0.02665, 0.00380, 0.01305],
    [-0.11884, 0.04830, -0.00255, -0.01101],
    [-0.00257, 0.04432, 0.08898, 0.00104],
    [0.04235, 0.00150, 0.00722, 0.03352],
]


@pytest.fixture(scope="module")
def encoder():
    return Encoder({"body": TEXTS}, text="body")


@pytest.fixture
def embedded(monkeypatch):
    """The size of each batch that reaches the model."""
    sizes, run = [], TextNetwork.run
    monkeypatch.setattr(TextNetwork, "run", lambda *a: sizes.append(len(a[1])) or run(*a))
    return sizes


@pytest.fixture
def folder(tmp_path):
    """The default model with no layers and 8 features, whose token vectors are easily known."""
    source, folder = locate(Text.default_model), tmp_path / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    weights = load_file(source.folder / source.weights)
    small = {k: v[..., :8].copy() for k, v in weights.items() if k.startswith("embeddings")}
    save_file(small, folder / "model.safetensors")
    config = source.settings("config.json") | {"num_hidden_layers": 0}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(source.settings("tokenizer.json")))
    return folder


def test_vectors_are_those_of_sentence_transformers(encoder):
    rows = encoder.transform(TEXTS)
    assert np.allclose(rows[:, :4], REFERENCE, atol=1e-5)
    assert np.allclose(np.linalg.norm(rows, axis=1), 1)


def test_an_onnx_export_of_the_model_gives_the_same_vectors(encoder):
    exported = embed_texts(TEXTS[:3], "Xenova/all-MiniLM-L6-v2")
    assert np.allclose(exported, encoder.transform(TEXTS[:3]), atol=1e-5)


def test_a_vector_does_not_depend_on_the_other_texts_or_the_threads(encoder):
    texts = [f"payment {i} failed" + " again" * (i % 3) for i in range(20)]
    alone = [encoder.transform([text], cache=False, n_threads=1)[0] for text in texts]
    assert np.array_equal(encoder.transform(texts, cache=False, n_threads=3), alone)


def test_empty_and_long_texts_are_counted_from_the_cache_too(encoder, tmp_path):
    texts = [None, "", " \n", np.nan, "a " * 254, "a " * 255, "a " * 10**6, "cut \ud83d", 7]
    for _ in range(2):
        rows = encoder.transform(texts, cache=tmp_path / "cache")
        assert encoder.notes == [
            "body: 4 rows with no text",
            "body: 2 rows cut to the model's length",
        ]
        assert len(np.unique(rows, axis=0)) == 4


def test_a_stopped_run_carries_on_and_nothing_is_embedded_twice(encoder, embedded, tmp_path):
    texts, seen = ["word " * i for i in range(1, 13)], []

    def stop(n_done):
        if n_done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        encoder.transform(texts, out=tmp_path / "rows.npy", progress=stop, n_threads=1)
    assert [path.name for path in tmp_path.iterdir()] == ["rows.npy.cache"]
    embedded.clear()
    rows = encoder.transform(texts * 2, out=tmp_path / "rows.npy", progress=seen.append)
    assert [path.name for path in tmp_path.iterdir()] == ["rows.npy"]
    assert sum(embedded) == 7
    assert seen == sorted(seen)
    assert seen[-1] == 24
    assert np.array_equal(encoder.transform(texts, cache=False), rows[:12])


def test_a_text_that_a_long_table_repeats_is_embedded_once(encoder, embedded):
    encoder.transform(["hello"])  # loads the model
    embedded.clear()
    encoder.transform(["yes", "no"] * 6000)
    assert sum(embedded) == 2


def test_vectors_are_kept_only_in_a_named_and_private_file(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    encoder.transform(["secret"])
    assert not list(tmp_path.iterdir())
    encoder.transform(["secret"], cache=(cache_file := tmp_path / "vectors.db"))
    assert b"secret" not in cache_file.read_bytes()
    assert os.name == "nt" or cache_file.stat().st_mode & 0o077 == 0
    cache_file.write_bytes(b"damaged" * 100)
    with pytest.raises(FastalError, match=r"vectors.db, cannot be used"):
        encoder.transform(["secret"], cache=cache_file)


def test_a_campaigns_vectors_live_and_die_with_it(folder, embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    (tmp_path / "t.csv").write_text("body\n" + "".join("word " * i + "\n" for i in range(1, 13)))
    data = RawData(tmp_path / "t.csv", text=["body"], embedder=str(folder))
    path, put, before = tmp_path / "work.db", VectorCache.put, set(tmp_path.iterdir())

    def stop(cache, *entry):
        put(cache, *entry)
        if next(counter) == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        counter = count(1)
        patch.setattr(VectorCache, "put", stop)
        Campaign(path).create(data=data)
    embedded.clear()
    Campaign(path).create(data=data)
    Campaign(path).replace_features(data)
    assert sum(embedded) == 7
    path.unlink()
    shutil.rmtree(tmp_path / "work.db.features")
    assert set(tmp_path.iterdir()) == before


def test_weights_under_their_old_names_are_read_and_a_missing_one_is_named(folder):
    expected, weights = embed_texts(["hello"], folder), load_file(folder / "model.safetensors")
    for new, old in {"weight": "gamma", "bias": "beta"}.items():
        weights[f"bert.embeddings.LayerNorm.{old}"] = weights.pop(f"embeddings.LayerNorm.{new}")
    save_file(weights, folder / "model.safetensors")
    assert np.array_equal(embed_texts(["hello"], folder), expected)
    del weights["bert.embeddings.LayerNorm.beta"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(FastalError, match=r"no weight named embeddings.LayerNorm.bias"):
        embed_texts(["hello"], folder)


@pytest.mark.parametrize(
    ("options", "text", "read_as"),
    [
        ({"do_lower_case": False}, "Hello world", "[UNK] world"),
        ({"truncation_side": "left", "model_max_length": 4}, "one two three", "two three"),
    ],
)
def test_the_tokenizers_own_options_are_followed(folder, options, text, read_as):
    expected = embed_texts([read_as], folder)
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    assert np.array_equal(embed_texts([text], folder), expected)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode_max_tokens": True}, lambda t: t.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda t: t[-1]),
        ({}, lambda t: t.mean(axis=0)),
    ],
)
def test_a_model_pools_as_it_says(folder, config, pool):
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))
    w = {k[11:]: v for k, v in load_file(folder / "model.safetensors").items()}
    tokens = w["word_embeddings.weight"][[101, 7592, 2088, 102]]  # [CLS] hello world [SEP]
    tokens += w["position_embeddings.weight"][:4] + w["token_type_embeddings.weight"][0]
    tokens = (tokens - tokens.mean(axis=1)[:, None]) / tokens.std(axis=1)[:, None]
    expected = pool(tokens * w["LayerNorm.weight"] + w["LayerNorm.bias"])
    found = embed_texts(iter(["Hello world"]), folder)[0]
    assert np.allclose(found, expected / np.linalg.norm(expected), atol=1e-5)


def test_a_saved_encoder_names_the_commit_and_the_checksum(encoder):
    saved = json.loads(json.dumps(encoder.to_dict()))
    assert re.fullmatch(r".*MiniLM-L6-v2@[0-9a-f]{40}", saved["columns"][0]["model"])
    for copy in Encoder.from_dict(saved), pickle.loads(pickle.dumps(encoder)):
        assert np.allclose(copy.transform(TEXTS[:1], cache=False)[:, :4], REFERENCE[:1], atol=1e-5)


def test_a_model_may_move_but_not_change(folder, encoder):
    own = Encoder({"body": ["hello"]}, text="body", model=folder)
    expected = own.transform(["hello"], cache=False)
    own.use_model(folder := folder.rename(folder.with_name("moved")))
    assert np.array_equal(own.transform(["hello"], cache=False), expected)
    with pytest.raises(FastalError, match="not the model"):
        encoder.use_model(folder)
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode": "max"}')
    embedding._network.cache_clear()
    with pytest.raises(FastalError, match="have changed"):
        own.transform(["hello"], cache=False)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("modules.json", '[{"type": "their_code.Dense"}]', "a step, Dense,"),
        ("1_Pooling/config.json", '{"pooling_mode": "weightedmean"}', "weightedmean"),
        ("config.json", '{"model_type": "mpnet"}', "no model.onnx"),
        ("config.json", "{", "damaged"),
        ("config.json", "[1]", "damaged"),
        ("tokenizer.json", "{}", "no tokenizer.json"),
        ("model.safetensors", "cut short", "damaged"),
    ],
)
def test_a_model_that_cannot_be_computed_is_refused(folder, file, content, message):
    (folder / file).write_text(content)
    with pytest.raises(FastalError, match=message):
        embed_texts(["hello"], folder)


def test_mistakes(tmp_path):
    with pytest.raises(FastalError, match="not a folder"):
        embed_texts(["hello"], tmp_path / "absent")
    with pytest.raises(FastalError, match="must be a list"):
        embed_texts("hello")


def test_class_names_become_hints():
    table = {"amount": [5, 90, 7], "body": ["where is my card", "euro to dollar?", "forgot my PIN"]}
    encoder = Encoder(table, text="body")
    classes = ["exchange_rate", "ResetPin", "A new card is late in the post."]
    hints = encoder.hints(encoder.transform(table), classes)
    assert hints.argmax(axis=1).tolist() == [2, 0, 1]
    assert np.allclose(hints.sum(axis=1), 1)
    assert Encoder(table, ignore="body").hints(np.ones((3, 1)), classes) is None
