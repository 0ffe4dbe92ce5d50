import base64
import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images

from fastal.errors import FastalError
from fastal.features import Encoder, embed_images, unreadable_images
from fastal.features.images import Picture, open_image
from fastal.features.pictures import list_folder
from fastal.files import write_tasks

PHOTOS = sorted(load_sample_images().filenames)
# The first values of each unit vector, from transformers 5 on PyTorch.
REFERENCE = [
    [-0.1048, -0.0242, -0.0429, -0.0747, -0.0350, -0.0224],
    [0.0923, 0.0131, -0.0019, -0.0493, 0.0345, 0.0549],
]
# The same, with do_center_crop=False and a size of 224 by 224.
WHOLE = [
    [-0.0605, -0.0271, -0.0222, -0.0913, -0.0443, -0.0171],
    [0.0929, 0.0209, -0.0124, -0.0664, 0.0068, 0.0656],
]
RAMP = np.arange(0, 256, 17, np.uint8).reshape(2, 8)


def pixels(image, path, **options):
    image.save(path, **options)
    return np.asarray(open_image(path, 1000))


@pytest.mark.embeds
def test_vectors_are_those_of_transformers(tmp_path):
    for model, expected in (Picture.default_model, REFERENCE), (None, WHOLE):
        found = embed_images(PHOTOS, model, cache=tmp_path / "cache")
        assert np.allclose(found[:, :6], expected, atol=5e-4)


@pytest.mark.embeds
def test_the_default_model_sees_what_lies_at_the_edge(tmp_path):
    photo = Image.open(PHOTOS[0])
    photo.save(tmp_path / "plain.png")
    photo.paste("red", (0, 0, 100, photo.height))
    photo.save(tmp_path / "marked.png")
    plain, marked = embed_images([tmp_path / "plain.png", tmp_path / "marked.png"])
    assert plain @ marked < 0.99


@pytest.mark.embeds
def test_a_large_photo_that_the_camera_turned_embeds_as_the_upright_one(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = Image.open(PHOTOS[0]).resize((2560, 1708)).transpose(Image.Transpose.ROTATE_90)
    turned.save(tmp_path / "a.jpg", exif=exif, quality=95)
    upright, found = embed_images([PHOTOS[0], tmp_path / "a.jpg"])
    assert upright @ found > 0.98


@pytest.mark.parametrize(
    ("image", "name"),
    [
        (Image.fromarray(RAMP), "a.png"),
        (Image.fromarray(RAMP).convert("P"), "a.gif"),
        (Image.fromarray(RAMP).convert("LA"), "a.png"),
        (Image.fromarray(RAMP).convert("CMYK"), "a.tif"),
        (Image.fromarray(RAMP.astype(np.uint16) * 16), "a.png"),
        (Image.fromarray(RAMP.astype(np.float32) / 256), "a.tif"),
    ],
)
def test_greys_of_any_depth_are_kept(tmp_path, image, name):
    assert np.array_equal(pixels(image, tmp_path / name), np.dstack([RAMP] * 3))


def test_gaps_in_a_picture_of_floats_do_not_wash_it_out(tmp_path):
    kelvins = np.where(RAMP == 17, np.nan, 3000.0 + RAMP).astype(np.float32)
    found = pixels(Image.fromarray(kelvins), tmp_path / "a.tif")
    assert np.array_equal(found[..., 0], np.where(RAMP == 17, 0, RAMP))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_undone_once(tmp_path, orientation, name):
    image = Image.fromarray(RAMP).convert("RGB")
    image.getexif()[0x0112] = orientation
    found = pixels(image, tmp_path / name, exif=image.getexif())
    assert np.array_equal(found, ImageOps.exif_transpose(image))


# Orientation is 6, and XResolution is text where a fraction belongs.
TAGS = struct.pack("<H HHII HHI4s I", 2, 0x0112, 3, 1, 6, 0x011A, 2, 3, b"72", 0)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize(
    ("exif", "shape"), [(b"II*\0\x08\0\0\0" + TAGS, (8, 2)), (b"no TIFF header", (2, 8))]
)
def test_damaged_exif_does_not_cost_the_picture(tmp_path, exif, shape, name):
    found = pixels(Image.fromarray(RAMP), tmp_path / name, exif=b"Exif\0\0" + exif)
    assert found.shape[:2] == shape


@pytest.mark.parametrize(("size", "sent"), [((3000, 1), (1024, 1)), ((2, 70_000), (1, 1024))])
def test_a_strip_goes_to_label_studio(tmp_path, size, sent):
    Image.new("RGB", size).save(tmp_path / "a.png")
    write_tasks(stream := io.StringIO(), ["a"], images=[tmp_path / "a.png"])
    content = json.loads(stream.getvalue())[0]["data"]["fastal_image"].partition(",")[2]
    assert Image.open(io.BytesIO(base64.b64decode(content))).size == sent


@pytest.mark.parametrize(("ink", "expected"), [(0, 255 - RAMP), (255, RAMP)])
def test_a_drawing_on_a_clear_ground_stays_visible(tmp_path, ink, expected):
    image = Image.fromarray(np.dstack([np.full_like(RAMP, ink)] * 3 + [RAMP]))
    assert np.array_equal(pixels(image, tmp_path / "a.png")[..., 0], expected)


@pytest.mark.embeds
def test_a_changed_file_is_embedded_again_whatever_its_shape(tmp_path):
    path, rows = tmp_path / "a.png", []
    encoder = Encoder({"photo": [path]}, images="photo")
    for size, colour in ((1, 1), "red"), ((30_000, 1), "blue"):
        Image.new("RGB", size, colour).save(path)
        rows.append(encoder.transform([path], cache=tmp_path / "cache")[0])
    assert rows[0] @ rows[1] < 0.99


@pytest.mark.embeds
def test_unreadable_files_are_all_named(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(Path(PHOTOS[0]).read_bytes()[:9000])
    (tmp_path / "page.png").write_text("<html>")
    paths = [tmp_path / name for name in ("cut.jpg", "page.png", "gone.png")]
    causes = unreadable_images([PHOTOS[0], *paths])
    assert list(causes) == paths
    assert "truncated" in causes[paths[0]]
    with pytest.raises(FastalError, match=r"cut.jpg.*page.png.*gone.png"):
        embed_images(paths)


def test_images_are_found_below_the_folder_but_not_hidden_ones(tmp_path):
    with pytest.raises(FastalError, match="holds no images"):
        list_folder(tmp_path)
    for name in "b.JPG", "a/c.png", "._b.JPG", ".thumbs/d.png", "notes.txt", "e.heic":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_folder(tmp_path)[0] == ["a/c.png", "b.JPG", "e.heic"]


def test_images_are_found_under_any_name(tmp_path):
    kinds = {"a.jp2": "JPEG2000", "b.jpe": "JPEG", "c": "PNG", "d.jpg_large": "JPEG"}
    for name, kind in kinds.items():
        Image.fromarray(RAMP).save(tmp_path / name, kind)
    (tmp_path / "notes").write_text("P1 is no picture")
    assert list_folder(tmp_path)[0] == list(kinds)
    assert not unreadable_images(tmp_path / name for name in kinds)


def test_linked_folders_are_read_once_and_loops_end(tmp_path):
    for name in "photos/day/a.png", "disk/cats/b.png", "disk/other.png", "beside.png":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"photos/cats": "disk/cats", "photos/again": "photos/day", "photos/day/up": "."}
    links |= {"disk/cats/back": "photos", "disk/cats/up": "disk", "photos/self": "photos/self"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert list_folder(tmp_path / "photos")[0] == ["cats/b.png", "day/a.png"]
