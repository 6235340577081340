"""Work is linear in a chat's length, and a long example needs the memory that was planned."""

import json
import random
import subprocess

import pytest
from programs import ONE_THREAD, Run, reins, write_config, write_rows
from small_models import save_chat_model, save_family
from transformers import AutoTokenizer

# Allocations stand for work here: unlike time, their number is the same on a busy machine.
COUNTER = r"""
#include <stdio.h>
void* __libc_malloc(size_t);
static long count;
void* malloc(size_t size) { __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED); return __libc_malloc(size); }
__attribute__((destructor)) static void report(void) { fprintf(stderr, "\n%ld\n", count); }
"""


@pytest.mark.parametrize(
    ("algorithm", "data"), [("sft", {"max_tokens": 8000}), ("grpo", {"too_long": "cut"})]
)
def test_long_chats_cost_what_short_ones_with_as_many_turns_do(algorithm, data, tmp_path):
    counter = tmp_path / "counter.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", counter], input=COUNTER, text=True, check=True
    )
    config = {"policy": {"model": save_chat_model(tmp_path / "model", max_position_embeddings=8192)}}
    config |= {"algorithm": {"name": algorithm}, "data": data | {"train": tmp_path / "rows.jsonl"}}
    config |= {"rewards": [{"type": "length"}]} if algorithm == "grpo" else {}

    def allocations(turns, rows):
        chat = [
            {"role": role, "content": f"Turn {n}"} for n in range(turns) for role in ("user", "assistant")
        ]
        write_rows(tmp_path / "rows.jsonl", [{"messages": chat if algorithm == "sft" else chat[:-1]}] * rows)
        done = reins(
            "check", write_config(tmp_path / "a.json", config), "--quick", env={"LD_PRELOAD": str(counter)}
        )
        return int(done.stderr.split()[-1])

    fixed = allocations(15, 10)
    assert allocations(150, 11) - fixed < 2 * (allocations(15, 110) - fixed)


def test_a_cut_chat_keeps_every_recent_exchange_that_fits(tmp_path):
    limit, draws = 400, random.Random(0)
    model = save_chat_model(tmp_path / "model", max_position_embeddings=1024)
    tokenizer = AutoTokenizer.from_pretrained(model)

    def random_chat(longest):
        return [
            {"role": role, "content": f"{n} " + "ab " * draws.choice([0, 0, 1, longest]) + "."}
            for n in range(draws.randint(20, 60))
            for role in ("user", "assistant")
        ][:-1]

    def rendered(chat):
        return tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)

    def fits(text):
        return len(tokenizer.encode(text, add_special_tokens=False)) <= limit

    chats = [random_chat(longest) for longest in (1, 10, 40, 80) * 8]
    rows = [{"messages": chat, "number": number} for number, chat in enumerate(chats)]
    config = ONE_THREAD | {
        "steps": 1,
        "policy": {"model": model},
        "data": {
            "train": write_rows(tmp_path / "a.jsonl", rows),
            "max_prompt_tokens": limit,
            "too_long": "cut",
        },
        "generation": {"max_new_tokens": 1},
        "rewards": [{"type": "length"}],
        "algorithm": {"name": "reinforce++"},
        "batch": {"prompts": len(rows), "samples_per_prompt": 1},
    }
    samples = Run(tmp_path / "run").train({}, config=write_config(tmp_path / "a.json", config)).samples(1)
    assert len(samples) == len(chats)
    for sample in samples:
        chat = chats[sample["columns"]["number"]]
        start = next(start for start in range(0, len(chat), 2) if fits(rendered(chat[start:])))
        expected = rendered(chat[start:])
        assert start > 0
        assert fits(sample["prompt"])
        assert sample["prompt"].endswith(expected[expected.index(chat[start]["content"]) :])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "options"), [("llama", {"vocab_size": 30_000}), ("mistral", {"sliding_window": 4096})]
)
def test_a_long_example_stays_within_the_estimate(family, options, tmp_path, monkeypatch):
    monkeypatch.setenv("REINS_KERNELS", "libtorch")
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 16384}
    config = ONE_THREAD | {
        "steps": 1,
        "policy": {
            "model": save_family(tmp_path / "model", family, **sizes | options),
            "precision": "float32",
        },
        "algorithm": {"name": "sft"},
        "data": {"train": write_rows(tmp_path / "a.jsonl", [{"text": "ab " * 3500}]), "max_tokens": 16000},
        "batch": {"prompts": 1},
    }
    file = write_config(tmp_path / "a.json", config)
    planned = json.loads(reins("check", file, "--json").stdout)["memory"]["per_rank_bytes"]
    assert (
        Run(tmp_path / "run").train({}, config=file).status()["ranks"][0]["peak_memory_bytes"]
        < 1.15 * planned
    )
