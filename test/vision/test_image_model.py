import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scenes
import torch
from safetensors.torch import load_file

from sphere_rpn_core import Detector, InputError
from sphere_rpn_core.vision import dinov2
from sphere_rpn_core.vision.torch_runner import TorchRunner


@pytest.fixture(scope="module")
def model(detector):
    assert detector.image_model.model is not None, detector.image_model_status
    return detector.image_model.model


def test_both_runners_compute_what_the_authors_model_does(model):
    from transformers import Dinov2Config, Dinov2Model

    weights = load_file(model.path)
    config = Dinov2Config(hidden_size=dinov2.WIDTH, num_attention_heads=6, image_size=518)
    reference = Dinov2Model.from_pretrained(None, config=config, state_dict=dict(weights)).eval()
    pixels = scenes.view().rgb.reshape(180, 240, 3)
    patches = dinov2.patch_pixels(torch.from_numpy(pixels), 15, 20)
    tokens = dinov2.patch_tokens(patches[None])[0, 1:]
    image = tokens.view(15, 20, 14, 14, 3).permute(4, 0, 2, 1, 3).reshape(1, 3, 210, 280)
    with torch.inference_mode():
        expected = reference(image).last_hidden_state[0, 1:]
        runner = TorchRunner(weights, torch.device("cpu"))
        exact = runner(patches, dinov2.token_embeddings(weights, 15, 20))[1:, -dinov2.WIDTH :]
        quantized = model.features(pixels).patches.flatten(0, 1)[:, -dinov2.WIDTH :]
    assert torch.allclose(exact, expected, atol=2e-3)
    assert torch.cosine_similarity(quantized, expected).mean() > 0.98


def test_the_model_comes_from_a_folder_and_is_checked(model, detector, tmp_path):
    with pytest.raises(InputError, match="auto, none or a folder"):
        Detector.load(image_model=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(InputError, match="damaged"):
        Detector.load(image_model=tmp_path)
    view = scenes.view()
    from_folder = Detector.load(image_model=model.path.parent).detect(view.xyz, view.rgb)
    assert np.array_equal(from_folder.semantic, detector.detect(view.xyz, view.rgb).semantic)


def test_without_a_network_it_detects_on_points_and_says_how_to_get_the_rest(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        code = (
            "import torch; from sphere_rpn_core.vision.loader import ImageModelLoader;"
            "print(ImageModelLoader('auto', torch.device('cpu')).model)"
        )
        done = subprocess.run([sys.executable, "-c", code], env=os.environ | hub, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "None\n")
    assert "points alone" in done.stderr
    assert "sphere-rpn check" in done.stderr


def test_onnx_runtime_keeps_no_identifier_for_telemetry(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    code = "import sphere_rpn_core.vision.onnx_runner as runner; runner.onnxruntime.SessionOptions()"
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert not [path for path in tmp_path.rglob("*") if "microsoft" in str(path).lower()]


def test_weights_of_format_1_use_points_alone():
    detector = Detector.load(Path(__file__).parents[1] / "formats" / "weights_1.safetensors")
    assert detector.image_model.model is None
    assert "points alone" in detector.image_model_status
