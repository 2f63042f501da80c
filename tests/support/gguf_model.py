"""A small, poor, real language model, converted from the model hub's weights for llama.cpp."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from filelock import FileLock
from huggingface_hub import snapshot_download
from platformdirs import user_cache_path
from safetensors.numpy import load_file

SMALL, SMALLEST = "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
_Q8 = gguf.GGMLQuantizationType.Q8_0


def gguf_of(repository):
    """The model's file in the user's cache, built on first use."""
    path = user_cache_path("shortrein-tests", ensure_exists=True) / f"{repository.rpartition('/')[2]}.gguf"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            folder = Path(snapshot_download(repository, allow_patterns=["*.json", "model.safetensors"]))
            _convert(folder, unfinished := path.with_suffix(".part"))
            unfinished.rename(path)
    return path


def _convert(folder, target):
    def read(name):
        return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))

    config, writer = read("config"), gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, read("tokenizer"))
    writer.add_chat_template(read("tokenizer_config")["chat_template"])
    _add_weights(writer, config, load_file(folder / "model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_tokenizer(writer, config, tokenizer):
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = [
        gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(vocabulary))
    ]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(kinds)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer, config, weights):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for key, stored in weights.items():
        values = stored.astype(np.float32)
        if count := heads.get(key.split(".")[-2]):  # llama.cpp interleaves each head's rotary halves
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        name = names.get_name(key, try_suffixes=(".weight",))
        if values.ndim == 2:
            writer.add_tensor(name, gguf.quantize(values, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(name, values)


if __name__ == "__main__":
    print(gguf_of(sys.argv[1] if sys.argv[1:] else SMALL))
