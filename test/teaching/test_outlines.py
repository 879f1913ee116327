import base64
import json
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from sphere_rpn_core import InputError
from sphere_rpn_core.teaching.outlines import read_outlines

MASK = np.zeros((6, 8), bool)
MASK[1:4, 2:6] = True
CORNERS = [[2, 1], [5, 1], [5, 3], [2, 3]]


def labelme(image="frame_01.jpg", **shape):
    return {"shapes": [{"label": "dock", **shape}], "imagePath": image, "imageWidth": 8, "imageHeight": 6}


def coco(image="frame_01.jpg", **annotation):
    return {
        "images": [{"id": 7, "file_name": image, "width": 8, "height": 6}],
        "categories": [{"id": 0, "name": "unused"}, {"id": 3, "name": "dock"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [2, 1, 3, 2], **annotation}],
    }


def png_of(mask):
    Image.fromarray(mask.astype(np.uint8)).save(file := BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


FORMS = {
    "polygon": labelme(shape_type="polygon", points=CORNERS),
    "old LabelMe": labelme(points=CORNERS),
    "rectangle drawn backwards": labelme(shape_type="rectangle", points=[[5, 3], [2, 1]]),
    "rectangle of four corners": labelme(shape_type="rectangle", points=CORNERS),
    "mask": labelme(shape_type="mask", points=[[2, 1], [5, 3]], mask=png_of(MASK[1:4, 2:6])),
    "Windows path": labelme("..\\color\\frame_01.jpg", points=CORNERS),
    "COCO polygon": coco(segmentation=[np.ravel(CORNERS).tolist()]),
    "COCO box": coco(segmentation=[]),
    "COCO runs": coco(segmentation={"size": [6, 8], "counts": [13, 3, 3, 3, 3, 3, 3, 3, 14]}),
    "COCO compressed runs": coco(segmentation={"size": [6, 8], "counts": "=3300000;"}),
    "Roboflow": coco("frame_01_jpg.rf.0a1b2c.jpg"),
    "Label Studio": coco("images/1/0a1b2c3d-frame_01.jpg"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_every_form_gives_the_same_mask(tmp_path, form, encoding):
    (tmp_path / "saved.json").write_text(json.dumps(FORMS[form]), encoding)
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    (outline,) = read_outlines(tmp_path, ["frame_01", "frame_02"])["frame_01"]
    assert outline.label == "dock"
    assert np.array_equal(outline.draw(), MASK)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (labelme(shape_type="point", points=[[2, 1]]), "draw a polygon or a rectangle"),
        (labelme("other.jpg", points=CORNERS), "'other.jpg', which is not among"),
        (labelme(points=CORNERS) | {"imageWidth": 10**9}, "the limit is"),
        (labelme(points=[[None, 1], *CORNERS]), "a corner that is not a number"),
        (labelme(points=CORNERS, label=None), "has no name"),
        (labelme(points=CORNERS) | {"imageWidth": float("inf")}, "not as LabelMe or COCO"),
        (coco(category_id=9), "not as LabelMe or COCO"),
        (coco(segmentation={"size": [6, 8], "counts": [10**12]}), "do not add up"),
    ],
)
def test_bad_outlines_are_named(tmp_path, content, cause):
    (tmp_path / "saved.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=cause):
        read_outlines(tmp_path, ["frame_01"])
