from contextlib import suppress

import layouts
import numpy as np
import pytest
import scenes
from hypothesis import given
from hypothesis import strategies as st

from sphere_rpn_core import InputError
from sphere_rpn_core.bags.reader import CLOUD
from sphere_rpn_core.bags.typestores import built
from sphere_rpn_core.cloud.pointcloud2 import from_message


def assert_is_the_view(cloud):
    sample = scenes.view()
    valid = np.isfinite(sample.xyz[:, 0])
    assert cloud.records.shape == (scenes.CAMERA.height, scenes.CAMERA.width)
    assert np.array_equal(cloud.xyz[valid], sample.xyz[valid])
    assert np.array_equal(cloud.rgb, sample.rgb)


@pytest.mark.parametrize("name", layouts.SAME)
def test_known_layouts(name):
    assert_is_the_view(from_message(built(CLOUD, layouts.SAME[name]())))


@given(
    fields=st.permutations(["x", "y", "z", "rgb", "extra"]),
    gaps=st.lists(st.integers(0, 5), min_size=5, max_size=5),
    wide=st.sets(st.sampled_from("xyz")),
    order=st.sampled_from("<>"),
    row_padding=st.integers(0, 9),
)
def test_any_layout(fields, gaps, wide, order, row_padding):
    layout, offset = [], 0
    for name, gap in zip(fields, gaps, strict=True):
        layout.append((name, "f8" if name in wide else "f4", offset))
        offset += (8 if name in wide else 4) + gap
    assert_is_the_view(
        from_message(built(CLOUD, layouts.laid_out(layout, offset, order=order, row_padding=row_padding)))
    )


@pytest.mark.parametrize("cause", layouts.REFUSED)
def test_broken_layouts_are_named(cause):
    with pytest.raises(InputError, match=cause):
        from_message(built(CLOUD, layouts.REFUSED[cause]()))


small = st.integers(0, 20)
field = st.fixed_dictionaries(
    {"name": st.sampled_from(["x", "y", "z", "rgb", "r", ""]), "offset": small, "datatype": small}
)


@given(
    st.fixed_dictionaries(
        {
            "height": small,
            "width": small,
            "point_step": small,
            "row_step": st.integers(0, 2**32 - 1),
            "fields": st.lists(field),
        }
    ),
    st.binary(max_size=2000),
)
def test_nonsense_is_read_or_refused(values, data):
    with suppress(InputError):
        cloud = from_message(built(CLOUD, values | {"data": np.frombuffer(data, np.uint8)}))
        assert cloud.xyz.shape == (values["height"] * values["width"], 3)
        assert cloud.rgb is None or cloud.rgb.shape == cloud.xyz.shape
