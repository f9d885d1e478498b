"""Writes SmolLM2 as a GGUF file for llama.cpp, whose own converter would need torch.

python -m tests.llama.smol_gguf smol.gguf
"""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download

from providers.local.conversion import read_weights

SOURCE = "HuggingFaceTB/SmolLM2-360M-Instruct"
QUANTISED = gguf.GGMLQuantizationType.Q8_0


def convert(target, source=SOURCE):
    config = _json(source, "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(Path(source).name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    _add_shape(writer, config)
    _add_tokenizer(writer, source, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, values in read_weights(Path(hf_hub_download(source, "model.safetensors"))).items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and the hub's layout halves.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        name = names.get_name(name, (".weight",))
        if values.ndim == 1:
            writer.add_tensor(name, values)
        else:
            writer.add_tensor(name, gguf.quantize(values, QUANTISED), raw_dtype=QUANTISED)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer, source, config):
    tokenizer = _json(source, "tokenizer.json")
    vocabulary, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json(source, "tokenizer_config.json")["chat_template"])


def _json(source, name):
    return json.loads(Path(hf_hub_download(source, name)).read_bytes())


if __name__ == "__main__":
    convert(*sys.argv[1:])
