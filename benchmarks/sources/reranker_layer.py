"""Writes reranker.onnx: one layer of the reranker, without its weights.

python -m benchmarks.sources.reranker_layer

The graph is shipped because importing `onnx` to make it would cost each process up to a second.
"""

from onnx import TensorProto, parser

from shortrein.sources.documents.reranker import LAYER_FILE

# The new states of some tokens, given all.
_LAYER = """
    <ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
    layer (float[1, N, 384] some, float[1, T, 384] all) => (float[1, N, 384] states) {
        query = com.microsoft.DynamicQuantizeMatMul(some, query_weight, query_scale)
        key = com.microsoft.DynamicQuantizeMatMul(all, key_weight, key_scale)
        value = com.microsoft.DynamicQuantizeMatMul(all, value_weight, value_scale)
        biases = Concat<axis = 0>(query_bias, key_bias, value_bias)
        attended = com.microsoft.MultiHeadAttention<num_heads = 12>(query, key, value, biases)
        merged = com.microsoft.DynamicQuantizeMatMul(attended, merge_weight, merge_scale)
        merged_biased = Add(merged, merge_bias)
        merged_added = Add(merged_biased, some)
        half = LayerNormalization<epsilon = 1e-12>(merged_added, half_weight, half_bias)
        wide = com.microsoft.DynamicQuantizeMatMul(half, widen_weight, widen_scale)
        bent = com.microsoft.FastGelu(wide, widen_bias)
        narrow = com.microsoft.DynamicQuantizeMatMul(bent, narrow_weight, narrow_scale)
        narrow_biased = Add(narrow, narrow_bias)
        narrow_added = Add(narrow_biased, half)
        states = LayerNormalization<epsilon = 1e-12>(narrow_added, end_weight, end_bias)
    }
"""
_MATRICES = {
    **dict.fromkeys(("query", "key", "value", "merge"), (384, 384)),
    "widen": (384, 1536),
    "narrow": (1536, 384),
}


def layer() -> bytes:
    model = parser.parse_model(_LAYER)

    def declare(name: str, kind: int, *shape: int) -> None:
        tensor = model.graph.initializer.add(name=name, data_type=kind, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="given")

    for name, (rows, columns) in _MATRICES.items():
        declare(f"{name}_weight", TensorProto.INT8, rows, columns)
        declare(f"{name}_scale", TensorProto.FLOAT, columns)
        declare(f"{name}_bias", TensorProto.FLOAT, columns)
    for name in ("half_weight", "half_bias", "end_weight", "end_bias"):
        declare(name, TensorProto.FLOAT, 384)
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    LAYER_FILE.write_bytes(layer())
