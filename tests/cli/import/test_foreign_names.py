"""The table of other trainers' names agrees with TRL's classes and with the importer."""

import dataclasses
import inspect
import json
import re

import pytest
from programs import reins

# Other names get 4.
VALUES = {
    "run_name": "mine",
    "model_name_or_path": "org/model",
    "model_name": "org/model",
    "model_revision": "v2",
    "bf16": False,
    "lora_target_modules": ["k_proj"],
    "lora_modules_to_save": ["norm"],
    "gradient_checkpointing": False,
    "dataset_name": "org/rows",
    "dataset_text_field": "body",
    "shuffle_dataset": False,
    "chat_template_kwargs": {"enable_thinking": False},
    "top_p": 0.5,
    "reward_funcs": ["org/scorer"],
    "use_bias_correction_kl": False,
    "importance_sampling_level": "sequence",
    "loss_type": "dr_grpo",
    "scale_rewards": "none",
    "generation_batch_size": 64,
    "per_device_train_batch_size": 16,
    "lr_scheduler_type": "cosine",
    "adam_beta1": 0.5,
    "adam_beta2": 0.5,
    "ds3_gather_for_generation": False,
    "lam": 0.5,
    "batch_size": 256,
    "ppo_epochs": 2,
    "warmup_ratio": 0.5,
    "lora_dropout": 0.5,
    "system_prompt": "Be brief.",
} | dict.fromkeys(
    [
        "use_peft",
        "load_in_4bit",
        "completion_only_loss",
        "assistant_only_loss",
        "mask_truncated_completions",
        "use_score_scaling",
        "packing",
        "sync_ref_model",
    ],
    True,
)
# What else a job needs before the name has an effect.
CONTEXT = {
    "lora_": {"use_peft": True},
    "load_in_4bit": {"use_peft": True},
    "eval_steps": {"eval_strategy": "steps"},
    "warmup_": {"max_steps": 100},
    "reward_weights": {"reward_funcs": ["org/scorer"]},
}
# These name other files, or need a dataset to count.
NEED_FILES = {"chat_template_path", "deepspeed", "num_train_epochs"}
# test_imported_tools.py has these, in scripts.
NEED_FILES |= {"tools", "environment_factory", "max_tool_calling_iterations", "rollout_func"}


@pytest.fixture(scope="module")
def rows():
    page = reins("reference", "settings").stdout.split("## Names in other trainers")[1]
    found = re.findall(r"^\| (.+?) \| `(.+?)` \| (?:`(.+?)`|none) \| (.*?) ?\|$", page, re.MULTILINE)
    assert len(found) == page.count("\n|") - 2
    return found


def value_at(config, key):
    for part in key.replace("[]", ".0").split("."):
        config = config[0] if isinstance(config, list) else config.get(part)
        if config is None:
            break
    return config


@pytest.mark.slow
def test_trls_names_are_those_of_the_installed_classes(rows):
    import trl

    classes = [
        "GRPOConfig",
        "RLOOConfig",
        "DPOConfig",
        "SFTConfig",
        "RewardConfig",
        "ModelConfig",
        "ScriptArguments",
    ]
    known = {field.name for name in classes for field in dataclasses.fields(getattr(trl, name))}
    known |= set(inspect.signature(trl.GRPOTrainer.__init__).parameters)
    assert {name for library, name, *_ in rows if library == "TRL"} - known == set()
    assert {name for library, name, *_ in rows if library == "TRL 0.x"} & known == set()


@pytest.mark.slow
def test_the_importer_sets_the_setting_that_the_table_names(rows, write):
    def imported(trainer, arguments):
        done = reins("import", write("job.json", {trainer: arguments}), "--json", expect=(0, 2))
        return json.loads(done.stdout) if done.returncode == 0 else None

    def agrees(trainer, name, key, difference):
        context = next((more for start, more in CONTEXT.items() if name.startswith(start)), {})
        value = [4] if name == "reward_weights" else VALUES.get(name, 4)
        given = imported(trainer, context | {name: value})
        if given is None or not key:
            return given and any(difference in note["message"] for note in given["notes"])
        ours = value_at(given["config"], key)
        has_effect = ours != value_at(imported(trainer, context)["config"], key)
        return has_effect and (difference or ours == value)

    trainers = ["GRPOConfig", "SFTConfig", "DPOConfig", "RewardConfig", "PPOConfig"]
    wrong = [
        name
        for library, name, key, difference in rows
        if library in ("TRL", "TRL 0.x", "Open R1")
        and name not in NEED_FILES
        and not any(agrees(trainer, name, key, difference) for trainer in trainers)
    ]
    assert wrong == []
