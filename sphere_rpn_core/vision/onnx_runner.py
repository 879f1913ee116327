"""Runs the image model on a CPU: in ONNX Runtime with 8-bit products, several times as fast as in torch."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from . import dinov2

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it would report to Microsoft, and reads this as it loads
import onnxruntime

_CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_HEADS = dinov2.WIDTH // dinov2.HEAD_WIDTH
_OPSET = 17
_IR_VERSION = 8
_MAX_WEIGHT = 64  # of the 127 that a byte could hold; with more, sums of products saturate on x86 without VNNI


class OnnxRunner:
    """Uses as many threads as torch does."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        onnxruntime.disable_telemetry_events()  # for a process that had loaded it before this module
        self._model = _Graph().serialized(weights)
        self._session: Any = None
        self._threads = 0

    def __call__(self, patches: Tensor, embeddings: Tensor) -> Tensor:
        """As `TorchRunner`."""
        if self._threads != torch.get_num_threads():
            self._threads = torch.get_num_threads()
            self._session = _session(self._model, self._threads)
        inputs = {"patches": dinov2.patch_tokens(patches[None]).numpy(), "embeddings": embeddings.numpy()}
        return torch.from_numpy(np.concatenate(self._session.run(None, inputs), 2)[0])


def _session(model: bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # errors
    options.add_session_config_entry("session.force_spinning_stop", "1")  # the sparse network needs the cores next
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class _Graph:
    """`dinov2.Operations` that add nodes to an ONNX graph. Tokens are the names of its values."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialized(self, weights: Mapping[str, Tensor]) -> bytes:
        taps = dinov2.transformer(self, weights, "patches", "embeddings")
        inputs = [_tokens("patches", dinov2.PATCH_VALUES), _tokens("embeddings", dinov2.WIDTH)]
        outputs = [_tokens(tap, dinov2.WIDTH) for tap in taps]
        graph = helper.make_graph(self._nodes, "dinov2", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_CONTRIB, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString())

    def linear(self, tokens: str, weight: Tensor, bias: Tensor) -> str:
        scale = weight.abs().amax(1).clamp(min=1e-12) / _MAX_WEIGHT
        quantized = (weight / scale[:, None]).round().to(torch.int8).T
        zero_points = torch.zeros(len(scale), dtype=torch.int8)
        return self._node("DynamicQuantizeMatMul", tokens, quantized, scale, zero_points, bias, domain=_CONTRIB)

    def norm(self, tokens: str, weight: Tensor, bias: Tensor) -> str:
        return self._node("LayerNormalization", tokens, weight, bias, epsilon=dinov2.NORM_EPSILON)

    def attention(self, query: str, key: str, value: str) -> str:
        return self._node("MultiHeadAttention", query, key, value, domain=_CONTRIB, num_heads=_HEADS)

    def gelu(self, tokens: str) -> str:
        return self._node("Gelu", tokens, domain=_CONTRIB)

    def add(self, first: str, second: str) -> str:
        return self._node("Add", first, second)

    def _node(self, operator: str, *inputs: str | Tensor, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Tensor) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value.numpy()), name))
        return name


def _tokens(name: str, channels: int) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", channels])
