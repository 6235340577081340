"""Maps TRL's settings and logged metrics to their Reins names."""

import re
from typing import Any

from .folder import Record

ALGORITHMS = {
    "GRPOTrainer": "grpo",
    "RLOOTrainer": "rloo",
    "DPOTrainer": "dpo",
    "RewardTrainer": "reward_model",
}

METRICS = {
    "reward": "reward/mean",
    "reward_std": "reward/std",
    "kl": "kl/token",
    "loss": "loss/total",
    "entropy": "policy/entropy",
    "clip_ratio/region_mean": "policy/clip_fraction",
    "frac_reward_zero_std": "group/no_spread",
    "completions/mean_length": "response/length",
    "completions/clipped_ratio": "response/truncated",
    "grad_norm": "grad/norm",
    "learning_rate": "optimizer/lr",
    "epoch": "data/epoch",
    "rewards/accuracies": "preference/accuracy",
    "rewards/margins": "preference/margin",
    "rewards/chosen": "preference/chosen",
    "rewards/rejected": "preference/rejected",
}
REWARD_MODEL_METRICS = {"accuracy": "preference/accuracy", "margin": "preference/margin"}


def algorithm_of(trainer: Any) -> str:
    """An unknown trainer is treated as SFT: it has a loss and no reward."""
    known = (ALGORITHMS[kind.__name__] for kind in type(trainer).__mro__ if kind.__name__ in ALGORITHMS)
    return next(known, "sft")


def describe_trainer(trainer: Any) -> str:
    own = next((kind for kind in type(trainer).__mro__ if kind.__module__.startswith("trl.")), None)
    return f"TRL's {own.__name__}" if own else f"a {type(trainer).__name__}"


def reward_weights(trainer: Any) -> dict[str, float]:
    """Weights by reward name. Functions with the same name share a list in TRL's log, so they get numbers."""
    names: list[str] = getattr(trainer, "reward_func_names", [])
    return {
        f"{name}-{names[: position + 1].count(name)}" if names.count(name) > 1 else name: float(weight)
        for position, (name, weight) in enumerate(
            zip(names, getattr(trainer, "reward_weights", []), strict=False)
        )
    }


def lora_of(model: Any) -> Record | None:
    """The LoRA adapter that a peft model trains, or None."""
    adapters = getattr(model, "peft_config", {})
    adapter = adapters.get("default") or next(iter(adapters.values()), None)
    if getattr(adapter, "peft_type", None) != "LORA":
        return None
    targets = getattr(adapter, "target_modules", None)
    if isinstance(targets, str):  # a regular expression
        targets = {name.rpartition(".")[2] for name in getattr(model, "targeted_module_names", [])}
    lists = {"targets": targets, "modules_to_save": getattr(adapter, "modules_to_save", None)}
    return {"rank": getattr(adapter, "r", None), "alpha": getattr(adapter, "lora_alpha", None)} | {
        key: sorted(set(names)) for key, names in lists.items() if names
    }


def config_of(trainer: Any, name: str) -> Record:
    """The settings that have a Reins counterpart: enough to describe the job, but not to train from."""
    args = trainer.args
    config: Record = {
        "version": 1,
        "name": name,
        "seed": args.seed,
        "steps": trainer.state.max_steps,
        "algorithm": {"name": algorithm_of(trainer)},
        "policy": {"model": getattr(getattr(trainer.model, "config", None), "name_or_path", "")},
        "optimizer": {"lr": args.learning_rate},
        "devices": {"ranks": args.world_size},
    }
    if lora := lora_of(trainer.model):
        config["policy"]["lora"] = lora
    if weights := reward_weights(trainer):
        config["algorithm"]["kl"] = {"coef": args.beta}
        config["generation"] = {"max_new_tokens": args.max_completion_length, "temperature": args.temperature}
        config["rewards"] = [{"name": reward, "weight": weight} for reward, weight in weights.items()]
        config["batch"] = {
            "prompts": args.generation_batch_size // args.num_generations,
            "samples_per_prompt": args.num_generations,
        }
    return config


def eval_set_name(logs: Record) -> str | None:
    """The eval set's name: None for a training log, and "" for the unnamed set."""
    for key in logs:
        if found := re.fullmatch(r"eval_(?:(.+)_)?runtime", key):
            return found[1] or ""
    return None


def metrics_of(logs: Record, algorithm: str) -> Record:
    """A metric with no Reins counterpart keeps its name, with the prefix `trl/`."""
    eval_set = eval_set_name(logs)
    names = METRICS | (REWARD_MODEL_METRICS if algorithm == "reward_model" else {})
    metrics: Record = {}
    for logged, value in logs.items():
        if not isinstance(value, int | float) or logged == "step":
            continue
        key = logged
        if eval_set is not None:
            if not key.startswith("eval_"):
                continue
            key = key.removeprefix(f"eval_{eval_set}_" if key.startswith(f"eval_{eval_set}_") else "eval_")
        own = re.fullmatch(r"rewards/(.+)/(mean|std)", key)
        if own and f"reward/{own[1]}" not in names.values():
            metrics[f"{'reward' if own[2] == 'mean' else 'spread'}/{own[1]}"] = value
        else:
            metrics[names.get(key, f"trl/{key}")] = value
    if "kl/token" in metrics and "response/length" in metrics:
        metrics["kl/sequence"] = metrics["kl/token"] * metrics["response/length"]
    prefix = "" if eval_set is None else f"eval/{eval_set}/" if eval_set else "eval/"
    return {prefix + name: value for name, value in metrics.items()}
