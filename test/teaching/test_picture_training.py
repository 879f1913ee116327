import numpy as np
import pytest
import scenes
import torch
from PIL import Image
from transformers import Dinov2Config, Dinov2Model

from sphere_rpn_core import Detector
from sphere_rpn_core.classes import CLASSES
from sphere_rpn_core.data.open import open_dataset
from sphere_rpn_core.teaching.photos import find_photos, labeled_photos
from sphere_rpn_core.teaching.picture_training import HeadRun, teacher_head
from sphere_rpn_core.training.teacher import Teacher

EXIF_ORIENTATION = 0x0112
SHOW_TURNED_RIGHT = 6


@pytest.fixture
def dataset(tmp_path):
    """One view, whose sofa is labelled as a bed."""
    root = scenes.write_images(tmp_path / "views", [scenes.view()])
    (root / "dataset.yaml").write_text((root / "dataset.yaml").read_text().replace("charging dock", "bed, 11: sofa"))
    return root


@pytest.fixture
def teacher(tmp_path):
    """An untrained DINOv2, whose features follow each patch's colour."""
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=96, num_hidden_layers=5, num_attention_heads=2)
    Dinov2Model(config).save_pretrained(tmp_path / "teacher")
    return str(tmp_path / "teacher")


@pytest.fixture
def photos(tmp_path):
    """That view, as a phone saves it: on its side, with a note to turn it, and with a Mac's hidden file beside it."""
    (folder := tmp_path / "photos" / "lounge").mkdir(parents=True)
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = SHOW_TURNED_RIGHT
    pixels = scenes.view().rgb.reshape(scenes.CAMERA.height, scenes.CAMERA.width, 3)
    Image.fromarray(np.rot90(pixels)).save(folder / "IMG_1.JPG", exif=exif, quality=98)
    (folder / "._IMG_1.JPG").write_bytes(b"resource fork")
    return folder.parent


def test_a_head_is_trained_on_a_dataset_of_views_and_on_photographs(cli, dataset, teacher, photos, tmp_path):
    out = tmp_path / "head.safetensors"
    options = ["--views", 1, "--epochs", 60, "--photos", photos, "--teacher", teacher]
    assert cli("train-picture", dataset, "--out", out, *options)[0] == 0
    mine = Detector.load(out)
    semantic = mine.detect(scenes.view().xyz, scenes.view().rgb).semantic
    sofa = (scenes.view().label == CLASSES.index("sofa")) & (semantic >= 0)
    assert (semantic[sofa] == mine.classes.index("bed")).mean() > 0.8  # as this dataset has it


def test_the_teacher_labels_a_photograph_as_the_dataset_labels_that_view(dataset, teacher, photos):
    views = open_dataset(dataset, "train")
    model = Teacher(teacher, torch.device("cpu"), torch.float32)
    head = teacher_head(views, model, HeadRun(views=1, epochs=40, seed=0))
    [photo] = labeled_photos(find_photos([photos]), model, head)
    column, row = (photo.points[:, :2] * [scenes.CAMERA.width, scenes.CAMERA.height]).astype(int).T
    on_sofa = scenes.view().label[row * scenes.CAMERA.width + column] == CLASSES.index("sofa")
    as_bed = photo.label == views.classes.index("bed")
    assert (on_sofa & as_bed).sum() > 0.7 * (on_sofa | as_bed).sum()


def test_what_cannot_be_trained_on_is_refused_before_training(cli, dataset, teacher, photos, tmp_path):
    def error(*options):
        status, _, message = cli("train-picture", dataset, "--out", tmp_path / "out", "--teacher", teacher, *options)
        assert status == 2
        return message

    assert "is not a folder with files that end in .jpg" in error("--photos", tmp_path / "missing")
    (photos / "notes.jpg").write_text("not a picture")
    assert "notes.jpg is not a photograph" in error("--photos", photos)
    assert "20,008 views; the limit is 20,000" in error("--rooms", 5000)
