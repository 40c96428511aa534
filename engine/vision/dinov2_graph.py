"""Writes DINOv2-small as an ONNX graph with 8-bit weights, so that nothing needs PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_BLOCKS = 12
_HEADS = 6
_WIDTH = 384
_TAPPED_BLOCKS = (8, 9, 10, 11)
# Seven bits: with eight, the sums of AVX2's 8-bit multiply saturate, and answers would depend on the processor.
_LARGEST_WEIGHT = 63
_RUNTIME = "com.microsoft"

Weights = Mapping[str, NDArray[np.float32]]


def build_graph(weights: Weights) -> bytes:
    """The serialised graph, from the weights as `transformers` names them.

    In: `tiles`, (1, t, 588) normalised pixels, each tile laid out as (3, 14, 14); and `positions`, (t, 384).
    Out: `embedding`, the (1, 1, 384) class token; and `values`, (4, 1 + t, 384), the last four blocks' value vectors.
    """
    graph = _Graph(weights)
    tokens = graph.tokens()
    values = []
    for block in range(_BLOCKS):
        tokens, value = graph.block(tokens, f"encoder.layer.{block}.", class_token_only=block == _BLOCKS - 1)
        values.append(value)
    outputs = {
        "embedding": graph.norm(tokens, "layernorm"),
        "values": graph.node("Concat", *(values[block] for block in _TAPPED_BLOCKS), axis=0),
    }
    graph.nodes += [helper.make_node("Identity", [source], [name]) for name, source in outputs.items()]
    inputs = [
        helper.make_tensor_value_info("tiles", onnx.TensorProto.FLOAT, [1, "tiles", 588]),
        helper.make_tensor_value_info("positions", onnx.TensorProto.FLOAT, ["tiles", _WIDTH]),
    ]
    results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2-small", inputs, results, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())


def position_grid(weights: Weights) -> NDArray[np.float32]:
    """(37, 37, 384): the position embeddings, which the caller resamples to its own grid of tiles."""
    return weights["embeddings.position_embeddings"][0, 1:].reshape(37, 37, _WIDTH)


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"node{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def tokens(self) -> str:
        weight, bias = self._layer("embeddings.patch_embeddings.projection")
        tiles = self.node("Add", self.node("MatMul", "tiles", weight.reshape(_WIDTH, -1).T), bias)
        positions = self.weights["embeddings.position_embeddings"]
        first = self.weights["embeddings.cls_token"] + positions[:, :1]
        return self.node("Concat", first, self.node("Add", tiles, "positions"), axis=1)

    def block(self, tokens: str, prefix: str, *, class_token_only: bool) -> tuple[str, str]:
        """The block's output, and its value vectors."""
        asking = normed = self.norm(tokens, prefix + "norm1")
        if class_token_only:
            tokens, asking = (self.node("Gather", each, np.array([0]), axis=1) for each in (tokens, normed))
        query = self._linear(asking, prefix + "attention.attention.query")
        key, value = (self._linear(normed, prefix + "attention.attention." + part) for part in ("key", "value"))
        attended = self.node("MultiHeadAttention", query, key, value, num_heads=_HEADS, domain=_RUNTIME)
        update = self._linear(attended, prefix + "attention.output.dense", prefix + "layer_scale1.lambda1")
        tokens = self.node("Add", tokens, update)
        hidden = self._linear(self.norm(tokens, prefix + "norm2"), prefix + "mlp.fc1")
        hidden = self.node("Gelu", hidden, domain=_RUNTIME)
        update = self._linear(hidden, prefix + "mlp.fc2", prefix + "layer_scale2.lambda1")
        return self.node("Add", tokens, update), value

    def norm(self, tokens: str, name: str) -> str:
        return self.node("LayerNormalization", tokens, *self._layer(name), epsilon=1e-6)

    def _linear(self, tokens: str, name: str, layer_scale: str | None = None) -> str:
        weight, bias = self._layer(name)
        if layer_scale:
            weight, bias = weight * self.weights[layer_scale][:, None], bias * self.weights[layer_scale]
        step = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        steps = np.round(weight.T / step).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", tokens, steps, step, "", bias, domain=_RUNTIME)

    def _layer(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.weights[name + ".weight"], self.weights[name + ".bias"]

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)
