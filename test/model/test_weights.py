import json

import pytest
import torch
from safetensors.torch import save_file

from sphere_rpn_core import InputError
from sphere_rpn_core.model.weights import SHIPPED, load_weights, save_weights
from sphere_rpn_core.util.files import atomic_write


def test_the_shipped_weights_are_small_and_survive_a_round_trip(tmp_path):
    assert SHIPPED.stat().st_size < 16e6
    save_weights(tmp_path / "copy.safetensors", load_weights())
    shipped, copy = load_weights(), load_weights(tmp_path / "copy.safetensors")
    assert copy.config == shipped.config
    assert all(torch.equal(value, copy.state_dict()[name]) for name, value in shipped.state_dict().items())


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no weights file"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:100_000]), "damaged"),
        (lambda path: torch.save({}, path), "not a safetensors file"),
        (lambda path: save_file({"w": torch.ones(1)}, path), "another program"),
        (lambda path: save_file({}, path, {"sphere_rpn": json.dumps({"format": 3})}), "newer format 3"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes().replace(b"[2, 3]", b"[7, 3]", 1)), "do not fit"),
    ],
)
def test_unusable_weights_are_named_for_what_they_are(tmp_path, write, cause):
    write(tmp_path / "weights")
    with pytest.raises(InputError, match=cause):
        load_weights(tmp_path / "weights")


def test_a_failed_write_leaves_the_last_file_whole(tmp_path):
    path = tmp_path / "kept"
    path.write_text("whole")
    with pytest.raises(OSError, match="No space"), atomic_write(path) as partial, open("/dev/full", "w") as full:  # noqa: PTH123
        partial.write_text("half")
        full.write("more")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept", "whole")]
