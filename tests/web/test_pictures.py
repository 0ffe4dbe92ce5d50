"""The page shows the pixels that the model gets."""

import io

import numpy as np
import pytest
from PIL import Image

RAMP = np.arange(0, 256, 17, np.uint8).reshape(2, 8)


@pytest.fixture
def fetch(init, app_for, monkeypatch):
    def get(path):
        monkeypatch.setattr("fastal.campaign.steps.Campaign.image", lambda *_: path)
        return app_for(init()).test_client().get("/token/image?id=r0")

    return get


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (RAMP.astype(np.uint16) * 16, "a.png"),
        (RAMP.astype(np.uint16) * 16, "a.tif"),
        (RAMP.astype(np.float32) / 256, "a.tif"),
        (np.dstack([np.full_like(RAMP, 255)] * 3 + [RAMP]), "a.png"),
    ],
)
def test_deep_greys_and_white_drawings_show(fetch, tmp_path, values, name):
    Image.fromarray(values).save(tmp_path / name)
    shown = Image.open(io.BytesIO(fetch(tmp_path / name).data))
    assert np.array_equal(shown, np.dstack([RAMP] * 3))


def test_a_large_picture_is_shrunk(fetch, tmp_path):
    Image.new("RGB", (4096, 2048), "teal").save(tmp_path / "a.png")
    shown = Image.open(io.BytesIO(fetch(tmp_path / "a.png").data))
    assert shown.size == (2048, 1024) and np.allclose(shown, (0, 128, 128), atol=2)


def test_a_damaged_picture_is_named(fetch, tmp_path):
    (tmp_path / "a.png").write_text("no picture")
    assert "a.png cannot be read" in fetch(tmp_path / "a.png").text
