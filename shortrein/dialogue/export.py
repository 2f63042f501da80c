"""A trained reader as an 8-bit ONNX graph, written with onnxruntime's fused operators."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper, parser
from onnxruntime.quantization import QuantType, quantize_dynamic

from shortrein.dialogue.network import Floats

_GRAPH = """
    <ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
    reader (int64[1, T] ids) => (float[1, T, N] scores) <int64[1] zero = {{0}}> {{
        length = Shape<start = 1>(ids)
        placed = Slice(places, zero, length)
        worded = Gather(words_weight, ids)
        summed = Add(worded, placed)
        states_0 = LayerNormalization(summed, norm_weight, norm_bias)
        {layers}
        along = Transpose<perm = [0, 2, 1]>(states_{depth})
        near = Conv<auto_pad = "SAME_UPPER">(along, nearby_weight, nearby_bias)
        bent = com.microsoft.Gelu(near)
        across = Transpose<perm = [0, 2, 1]>(bent)
        both = Concat<axis = 2>(states_{depth}, across)
        raw = MatMul(both, head_weight)
        scores = Add(raw, head_bias)
    }}
"""
_LAYER = """
    heard_{n} = com.microsoft.Attention<num_heads = {heads}>(states_{n}, {at}_attend_weight, {at}_attend_bias)
    mix_{n} = MatMul(heard_{n}, {at}_mix_weight)
    mix_biased_{n} = Add(mix_{n}, {at}_mix_bias)
    mix_added_{n} = Add(mix_biased_{n}, states_{n})
    mixed_{n} = LayerNormalization(mix_added_{n}, {at}_mixed_weight, {at}_mixed_bias)
    up_{n} = MatMul(mixed_{n}, {at}_up_weight)
    bent_{n} = com.microsoft.FastGelu(up_{n}, {at}_up_bias)
    down_{n} = MatMul(bent_{n}, {at}_down_weight)
    down_biased_{n} = Add(down_{n}, {at}_down_bias)
    down_added_{n} = Add(down_biased_{n}, mixed_{n})
    states_{next} = LayerNormalization(down_added_{n}, {at}_fed_weight, {at}_fed_bias)
"""


def graph_of(weights: Mapping[str, Floats], depth: int, heads: int) -> bytes:
    """`weights` are those of a `transformer.Model`, under their names there."""
    layers = "".join(_LAYER.format(n=n, next=n + 1, at=f"layers_{n}", heads=heads) for n in range(depth))
    model = parser.parse_model(_GRAPH.format(layers=layers, depth=depth))
    for name, values in weights.items():
        is_linear = values.ndim == 2 and name not in ("places", "words.weight")
        stored = np.ascontiguousarray(values.T) if is_linear else values
        model.graph.initializer.append(numpy_helper.from_array(stored, name.replace(".", "_")))
    logging.getLogger().addFilter(
        lambda record: "pre-processing before quantization" not in record.getMessage()
    )
    with tempfile.TemporaryDirectory() as folder:
        # Seven-bit weights, since eight overflow on processors without VNNI.
        quantize_dynamic(
            model,
            small := Path(folder, "small.onnx"),
            ["MatMul", "Attention", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
        return small.read_bytes()
