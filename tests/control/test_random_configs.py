"""Each random small configuration is refused with a named setting, or trains two steps.

REINS_CONFIGS sets how many are drawn. A case's number is its seed, so `-k` repeats one.
"""

import json
import os
import random
import re
import subprocess

import pytest
from algorithm_jobs import OFFLINE, PAIRS
from programs import REINS, Run, reins, set_flags, write_rows

pytestmark = pytest.mark.slow

ONLINE = ("ppo", "grpo", "rloo", "reinforce++")
MOST = 2**31 - 1
SECOND_PASSES = [
    {"template": "{prompt}{response}?"},
    {"template": "{response}", "score": "both", "train": "second", "max_new_tokens": 1},
    {"template": "{prompt}!", "score": "first", "train": "first", "max_new_tokens": 1024},
    {"template": "Sure?", "follow_up": True},
]
CHAT = (
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    "{{ '[assistant]' if add_generation_prompt else '' }}"
)
REWARDS = [
    [{"type": "length", "unit": "words", "target": 3}],
    [{"type": "length", "weight": 0}],
    [{"type": "length", "weight": -1e6}],
    [{"type": "regex", "pattern": ".*"}],
    [{"type": "regex", "pattern": "("}],
    [{"type": "math"}],
    [{"type": "math", "answer_column": "missing"}],
    [{"type": "length", "when": {"answer": "1"}}],
    [
        {"type": "length", "input": "{answer}{response}"},
        {"type": "regex", "pattern": "a", "measure": "share"},
    ],
    [],
]
# Values at and past each setting's edges. None of them makes a step long.
VALUES = {
    "seed": [1, MOST, -1],
    "policy.precision": ["bfloat16", "auto", "float16"],
    "policy.trainable_layers": [1, 2, 3],
    "policy.lora": [
        {},
        {"rank": 1, "alpha": 1e-9},
        {"rank": 300, "targets": ["c_attn"]},
        {"targets": ["q_proj"]},
        {"modules_to_save": ["lm_head"]},
        {"modules_to_save": ["wte", "ln_f"]},
    ],
    "policy.quantization": ["nf4"],
    "policy.gradient_checkpointing": [True],
    "data.holdout": [0.01, 0.9],
    "data.max_prompt_tokens": [1, 4, MOST],
    "data.max_tokens": [2, 12, MOST],
    "data.learn": ["completion", "assistant", "all"],
    "data.too_long": ["cut"],
    "data.first_tokens": [{"max": 1}, {"min": 3, "max": 500}, {"min": 2}],
    "data.shuffle": [False],
    "data.draw": [{"mood": ["a", 2]}, {"answer": ["x"]}],
    "data.template": ["Q: {prompt}", "{answer}", "{mood} {prompt}"],
    "data.prompt_column": ["answer", "missing"],
    "data.chat": [{"template": CHAT}, {"template": CHAT, "system": "Be brief."}, {"apply": "always"}],
    "generation.max_new_tokens": [1, 2, 1024, MOST, 0],
    "generation.random_limit_from": [1, 5],
    "generation.min_new_tokens": [1, 6],
    "generation.temperature": [0.01, 100, 0],
    "generation.top_p": [1e-30, 0.5],
    "generation.top_k": [1, MOST, 0.0],
    "generation.stop_tokens": [["a"], ["ab"]],
    "generation.stop_strings": [["e", " "], ["é"]],
    "generation.second_pass": SECOND_PASSES,
    "rewards": REWARDS,
    "algorithm.kl": [{"coef": 0}, {"coef": 1e6, "target": 1e-9}, {"target": 1, "horizon": 1}],
    "algorithm.clip": [1e-9, 1e9],
    "algorithm.clip_high": [1e-9, 100],
    "algorithm.dual_clip": [1.0001],
    "algorithm.ratio": ["sequence"],
    "algorithm.mean": ["sequence", "constant"],
    "algorithm.resample": [2],
    "algorithm.critic": [{}, {"lr": 0}],
    "algorithm.value_weight": [0],
    "algorithm.gamma": [0],
    "algorithm.lambda": [0, 1],
    "algorithm.score": [{"scale": True, "center": True}, {"scale": True, "clip": 1e-9}],
    "algorithm.missing_end_penalty": [1e9],
    "algorithm.mask_truncated": [True],
    "algorithm.length_penalty": [{"tokens": 1}, {"tokens": 6, "weight": 0}],
    "algorithm.beta": [1e-9, 1e3],
    "batch.prompts": [1, 2, 9],
    "batch.samples_per_prompt": [1, 3],
    "batch.mini": [1, 2, 7],
    "batch.micro": [1, MOST],
    "batch.epochs": [1, 3],
    "optimizer.lr": [0, 1, 1e3],
    "optimizer.schedule": ["linear", "cosine"],
    "optimizer.warmup_steps": [1, 2, MOST],
    "optimizer.max_grad_norm": [None, 1e-30],
    "optimizer.weight_decay": [1e3],
    "optimizer.beta1": [0, 0.999999],
    "optimizer.beta2": [0, 0.999999],
    "optimizer.eps": [1e-300, 1e-40, 1e9],
    "devices.ranks": [2, 2, 3],
    "devices.sharding": ["optimizer", "full"],
    "devices.gather": ["layer"],
    "devices.offload": [True],
    "devices.ids": [[0]],
    "eval.every": [0, 1],
    "eval.samples_per_prompt": [3],
    "eval.generations": [0, MOST],
    "checkpoint": [{"every": 1, "keep": 1}, {"every": MOST}],
    "samples.token_share": [0, 0.5],
}


def drawn_settings(seed, folder):
    draw = random.Random(seed)
    algorithm = (ONLINE + OFFLINE)[seed % 7]
    names = (
        ("prompt",)
        if algorithm in ONLINE
        else ("prompt", "completion")
        if algorithm == "sft"
        else ("prompt", "chosen", "rejected")
    )
    rows = [dict(zip(names, pair, strict=False)) | {"answer": str(n)} for n, pair in enumerate(PAIRS)]
    draw.shuffle(rows)
    train = write_rows(folder / "train.jsonl", rows[: draw.choice([1, 2, 5])])
    eval_data = write_rows(folder / "eval.jsonl", rows[draw.choice([5, 6]) :])
    settings = {
        "steps": 2,
        "algorithm": {"name": algorithm},
        "data": {"train": train, "eval": draw.choice([None, eval_data])},
        "eval.sets": draw.choice([{}, {}, {"more": eval_data}]),
        "generation.max_new_tokens": 6,
        "batch": {"prompts": 3},
        "optimizer.lr": 1e-4,
        "devices": {"type": "cpu", "ranks": 1, "threads": 1},
    }
    keys = draw.sample(list(VALUES), draw.randint(3, 14))
    return settings, {key: draw.choice(VALUES[key]) for key in keys}


@pytest.fixture(scope="module")
def setting_names():
    return re.findall(r"^\| `([^`]+)`", reins("reference", "settings").stdout, re.MULTILINE)


def refused_settings(settings, setting_names):
    print(settings)
    command = [REINS, "check", "offline", "--json", *set_flags(settings)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode in (0, 2), done.stderr
    errors = [problem for problem in json.loads(done.stdout)["problems"] if problem["level"] == "error"]
    assert bool(errors) == (done.returncode == 2)
    for problem in errors:
        key = re.sub(r"\[\d+\]", "[]", re.sub(r"^(eval\.sets)\..*", r"\1", problem["key"]))
        assert any(name == key or name.startswith((f"{key}.", f"{key}[")) for name in setting_names), problem
        assert problem["message"] and problem["fix"], problem
    return tuple(problem["key"] for problem in errors)


@pytest.mark.parametrize("seed", range(int(os.environ.get("REINS_CONFIGS", "10"))))
def test_a_configuration_is_refused_by_name_or_trains(seed, setting_names, tmp_path):
    usual, odd = drawn_settings(seed, tmp_path)
    # The named settings are reset, so that most cases then train with their other odd values.
    while named := refused_settings(usual | odd, setting_names):
        rest = {key: value for key, value in odd.items() if not any(name.startswith(key) for name in named)}
        if rest == odd:
            return
        odd = rest
    run = Run(tmp_path / "run").train(usual | odd)
    assert (run.status()["state"], run.status()["step"]) == ("finished", 2)
    assert run.samples(2) and run.checkpoint(2).exists()
