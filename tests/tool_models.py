"""A tiny Llama whose weights are constructed to call tools. It needs neither torch nor any training."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

# Calls are written as Qwen writes them. A turn after a result opens with ":" and any other with a line break,
# so that the model can tell them apart by the last token.
TOOL_TEMPLATE = (
    "{% if tools %}<|im_start|>tools\n{% for tool in tools %}{{ tool.function.name }};{% endfor %}<|im_end|>"
    "{{ '\\n' }}{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}"
    "{{ ':' if m.role == 'assistant' and not loop.first and loop.previtem.role == 'tool' else '\\n' }}"
    "{{ m.content }}"
    "{% for call in m.tool_calls or [] %}<tool_call>\n{{ call.function | tojson }}\n</tool_call>{% endfor %}"
    "<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ ':' if messages[-1].role == 'tool' else '\\n' }}"
    "{% endif %}"
)
CALLS = (("add", {"a": 1, "b": 2}), ("add", {"a": 20, "b": 22}))
ANSWERS = ("It is 3.", "It is 42.")
HIDDEN = 32
HEAD = 8


def byte_tokenizer(special, added=()):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(special))
    tokenizer.add_tokens(list(added))
    return tokenizer


def call_text(call):
    return f"\n{call if isinstance(call, str) else json.dumps({'name': call[0], 'arguments': call[1]})}\n"


def random_layers(rng, layers):
    """Small enough to leave the script intact, and large enough that the context moves each probability."""
    shapes = {f"self_attn.{name}_proj": (HIDDEN, HIDDEN) for name in "qo"}
    shapes |= {f"self_attn.{name}_proj": (2 * HEAD, HIDDEN) for name in "kv"}
    shapes |= {"mlp.gate_proj": (40, HIDDEN), "mlp.up_proj": (40, HIDDEN), "mlp.down_proj": (HIDDEN, 40)}
    tensors = {}
    for layer in range(layers):
        for name, shape in shapes.items():
            scale = 0.01 if name.endswith(("o_proj", "down_proj")) else 0.15
            tensors[f"model.layers.{layer}.{name}.weight"] = rng.normal(0, scale, shape)
        for name in ("input_layernorm", "post_attention_layernorm"):
            tensors[f"model.layers.{layer}.{name}.weight"] = np.ones(HIDDEN)
    return tensors


def save_tool_model(
    folder, calls=CALLS, answers=ANSWERS, again=0.3, at_once=0.0, positions=1024, end="<|im_end|>"
):
    """At temperature 1, the first turn is one of `calls` at random, or with probability `at_once` an answer.

    After a result, the model calls again with probability `again`, and otherwise gives one of `answers`, as
    it does after any other text. A call is (name, arguments), or a string to put between the tags. A turn
    with a call is 4 tokens, and an answer is 2. A result of n bytes adds n + 20.
    """
    folder.mkdir(parents=True, exist_ok=True)
    bodies = [call_text(call) for call in calls]
    tokenizer = byte_tokenizer(
        ["<|endoftext|>", "<|im_start|>", end], ["<tool_call>", "</tool_call>", *bodies, *answers]
    )

    def token(text):
        (only,) = tokenizer.encode(text).ids
        return only

    def turn(calling):
        return {"<tool_call>": calling} | dict.fromkeys(answers, (1 - calling) / len(answers))

    # Each state is a direction of the embedding: the tokens that lead to it, and the odds of what follows.
    states = [
        ([], turn(0)),
        (["\n"], turn(1 - at_once)),
        ([":"], turn(again)),
        (["<tool_call>"], dict.fromkeys(bodies, 1 / len(bodies))),
        (bodies, {"</tool_call>": 1}),
        (["</tool_call>", *answers], {end: 1}),
    ]
    rng = np.random.default_rng(0)
    size = tokenizer.get_vocab_size()
    state_of = np.zeros(size, int)
    head = rng.normal(0, 0.1, (size, HIDDEN))
    head[:, : len(states)] = 0
    for state, (sources, odds) in enumerate(states):
        state_of[[token(text) for text in sources]] = state
        for text, probability in odds.items():
            if probability > 0:
                head[token(text), state] = (30 + np.log(probability)) / np.sqrt(HIDDEN)
    table = rng.normal(0, 0.05, (size, HIDDEN))
    table[:, : len(states)] = 4 * np.eye(len(states))[state_of]
    tensors = random_layers(rng, 2) | {
        "model.embed_tokens.weight": table,
        "model.norm.weight": np.ones(HIDDEN),
        "lm_head.weight": head,
    }
    save_file(
        {name: value.astype(np.float32) for name, value in tensors.items()},
        folder / "model.safetensors",
        {"format": "pt"},
    )
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": size,
        "hidden_size": HIDDEN,
        "intermediate_size": 40,
        "num_hidden_layers": 2,
        "num_attention_heads": HIDDEN // HEAD,
        "num_key_value_heads": 2,
        "max_position_embeddings": positions,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": False,
        "bos_token_id": token("<|endoftext|>"),
        "eos_token_id": token(end),
    }
    roles = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": end,
        "pad_token": "<|endoftext|>",
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text(json.dumps(roles))
    (folder / "chat_template.jinja").write_text(TOOL_TEMPLATE)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


if __name__ == "__main__":  # for the C++ tests: FOLDER, and perhaps the options as JSON
    import sys
    from pathlib import Path

    save_tool_model(Path(sys.argv[1]), **json.loads(sys.argv[2] if len(sys.argv) > 2 else "{}"))
