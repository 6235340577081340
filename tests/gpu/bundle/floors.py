"""The least that a model in Llama's layout must read or multiply, from its shapes alone."""

import math

from random_models import block_shapes


def block_matrices(config):
    return [shape for shape in block_shapes(config).values() if len(shape) == 2]


def multiplied_weights(config):
    """Those of the blocks and the head. An embedding is only looked up."""
    blocks = config["num_hidden_layers"] * sum(map(math.prod, block_matrices(config)))
    return blocks + config["vocab_size"] * config["hidden_size"]


def layer_cache_bytes(config, tokens):
    return 2 * 2 * config["num_key_value_heads"] * config["head_dim"] * tokens


def decode_step_bytes(config, rows, context):
    """The weights and the KV cache, read once in bfloat16."""
    cache = config["num_hidden_layers"] * layer_cache_bytes(config, rows * context)
    return 2 * multiplied_weights(config) + cache


def update_flops(config, sequences, length, lora_rank=0):
    """Forward and backward, with no recomputation. A frozen matrix needs no gradient of its own."""
    layers = config["num_hidden_layers"]
    adapter = layers * lora_rank * sum(map(sum, block_matrices(config)))
    # A token attends to half of its sequence on average, with two matmuls forward and four backward.
    attention = 6 * layers * config["num_attention_heads"] * config["head_dim"] * length
    return (
        sequences * length * ((4 if lora_rank else 6) * multiplied_weights(config) + 6 * adapter + attention)
    )
