"""A small job for each algorithm, over the `job` fixture, with batches that divide badly."""

from programs import write_rows

PAIRS = [
    ("a", " good one", " bad"),
    ("The film", " is a joy from start to end", " drags"),
    ("I saw it twice, and", " liked it", " slept through it both times"),
    ("Why?", " Because.", " No"),
    ("é", "tait beau", "tait long"),
    ("One two three four", " five", " six seven eight"),
    ("It is", " so", " not so"),
]

VARIANTS = {
    "grpo": {"name": "grpo", "kl": {"coef": 0.1}},
    "dapo": {
        "name": "grpo",
        "resample": 2,
        "mask_truncated": True,
        "clip_high": 0.28,
        "ratio": "sequence",
        "mean": "sequence",
    },
    "rloo": {"name": "rloo"},
    "reinforce++": {"name": "reinforce++", "score": {"scale": True}},
    "critic": {"name": "ppo", "critic": {"lr": 3e-3}},
    "sft": {"name": "sft"},
    "reward_model": {"name": "reward_model"},
    "dpo": {"name": "dpo"},
}
OFFLINE = ("sft", "reward_model", "dpo")


def write_examples(algorithm, folder):
    names = ("prompt", "completion") if algorithm == "sft" else ("prompt", "chosen", "rejected")
    return write_rows(folder / f"{algorithm}.jsonl", [dict(zip(names, pair, strict=False)) for pair in PAIRS])


def settings_for(variant, job, folder):
    settings = {key: value for key, value in job.items() if not key.startswith(("algorithm", "batch"))}
    # A key's bias has a gradient of rounding noise, which Adam's default epsilon would turn into whole steps.
    settings |= {"algorithm": VARIANTS[variant], "optimizer.eps": 1e-5, "devices.threads": 1}
    if variant == "dapo":
        # Rare enough that some groups have equal rewards.
        settings["rewards"] = [{"type": "regex", "pattern": "[a-h]"}]
    if variant not in OFFLINE:
        return settings | {"batch": {"prompts": 3, "samples_per_prompt": 3, "mini": 7, "epochs": 1}}
    file = write_examples(variant, folder)
    return settings | {
        "rewards": [],
        "data.train": file,
        "data.eval": file,
        "batch": {"prompts": 5, "mini": 3},
    }


TWO_STEPS = {"steps": 2, "devices.ranks": 1, "checkpoint.every": 1, "eval.every": 1, "batch": {"prompts": 4}}


def offline_job(name, folder):
    """Settings over the offline preset for SFT, DPO or a reward model. Writes the rows into `folder`."""
    file = write_examples(name, folder)
    return TWO_STEPS | {"algorithm": {"name": name}, "rewards": [], "data": {"train": file, "eval": file}}
