"""How a saved learner reads its pool again."""

import pandas as pd
import pytest

import fastal
from fastal import Learner


def test_a_pool_that_had_no_encoder_gets_none_on_loading(rng, tmp_path, monkeypatch):
    frame = pd.DataFrame(rng.random((50, 2)), columns=["a", "b"])
    Learner(frame.to_numpy()).save(tmp_path / "work.db")
    monkeypatch.setattr(fastal.features, "encode", lambda *_: pytest.fail("X was encoded"))
    assert Learner.load(tmp_path / "work.db", frame).encoder is None


@pytest.mark.embeds
def test_texts_are_embedded_on_the_first_load_only(tmp_path, monkeypatch):
    runtime = pytest.importorskip("onnxruntime")
    from features.models import text_model

    frame, path = pd.DataFrame({"note": ["a b", "b c", "c", "a"]}), tmp_path / "work.db"
    encoder = fastal.Encoder(frame, text="note", model=str(text_model(tmp_path / "model")))
    Learner(frame, encoder=encoder).save(path)
    Learner.load(path, frame)
    monkeypatch.setattr(runtime.InferenceSession, "run", lambda *_: pytest.fail("embedded again"))
    assert Learner.load(path, frame).has_pool
    assert (tmp_path / "work.db.features/vectors.db").exists()
