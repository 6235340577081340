"""Jobs on tiny models, with uneven prompts and batches that divide badly."""

from random_models import END_ID, write_model
from runs import write_rows
from shapes import LLAMA_8B, QWEN3_06B, QWEN25_05B, TINY_GPT2, tiny

PAIRS = [
    ("a", " good one", " bad"),
    ("The film", " is a joy from start to end", " drags"),
    ("I saw it twice, and", " liked it", " slept through it both times"),
    ("Why?", " Because.", " No"),
    ("é", "tait beau", "tait long"),
    ("One two three four five six seven eight", " nine", " ten eleven twelve"),
    ("It is", " so", " not so"),
]
COLUMNS = {
    "sft": ("prompt", "completion"),
    "reward_model": ("prompt", "chosen", "rejected"),
    "dpo": ("prompt", "chosen", "rejected"),
}
# Every 16th token ends a response, so that lengths differ.
ENDS = {"eos_token_id": [END_ID, *range(5, END_ID, 16)]}
SMALL_MODELS = {
    "llama": tiny(LLAMA_8B) | ENDS,
    "qwen2": tiny(QWEN25_05B)
    | ENDS
    | {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1},
    "qwen3": tiny(QWEN3_06B) | ENDS,
    "gpt2": TINY_GPT2 | ENDS,
    "classifier": tiny(LLAMA_8B) | {"id2label": {"0": "score"}},
}
LETTERS = {"name": "letters", "type": "regex", "pattern": "[a-z]", "measure": "count", "weight": 0.25}


def small_model(machine, name):
    """Its weights are large enough for a bug to show."""
    return machine.once(name, lambda: write_model(machine.scratch / "models" / name, SMALL_MODELS[name], 0.1))


def small_job(machine, algorithm, family="llama"):
    names = COLUMNS.get(algorithm["name"], ("prompt",))
    rows = [dict(zip(names, pair, strict=False)) for pair in PAIRS]
    file = machine.scratch / f"{'-'.join(names)}.jsonl"
    job = {
        "steps": 2,
        "policy": {"model": small_model(machine, family), "precision": "float32"},
        "data": {"train": machine.once(file, lambda: write_rows(file, rows))},
        "algorithm": algorithm,
        # Adam's default epsilon would turn a gradient of rounding noise into whole steps.
        "optimizer": {"lr": 1e-3, "eps": 1e-5},
        "checkpoint": {"every": 1},
    }
    if algorithm["name"] in COLUMNS:
        return job | {"batch": {"prompts": 5, "mini": 3}}
    return job | {
        "rewards": [LETTERS, {"type": "classifier", "model": small_model(machine, "classifier")}],
        "generation": {"max_new_tokens": 12, "min_new_tokens": 2},
        "batch": {"prompts": 3, "samples_per_prompt": 3, "mini": 7, "epochs": 1},
    }
