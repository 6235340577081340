"""Generation with tools that sleep a random time, against the decoding alone and the slowest episode."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
import tool_models
from programs import Run, write_config, write_rows
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

BOUND = 1.25
MAX_TURNS = 5
TOOL = '''import random, time

def add(a: int, b: int) -> int:
    """Adds two numbers.

    Args:
        a: The first.
        b: The second.
    """
    time.sleep(random.uniform(0, 2 * {mean_seconds}))
    return a + b
'''


def save_model(folder, hidden=512, intermediate=2048, layers=6, thought_tokens=24):
    """The scripted model, with 24M parameters that change nothing, and turns of random length."""
    tool_models.HIDDEN, tool_models.HEAD = hidden, 64
    tool_models.save_tool_model(folder, again=0.6)
    tensors = load_file(folder / "model.safetensors")
    block = {name.split(".", 3)[3]: value for name, value in tensors.items() if ".layers.0." in name}
    block |= dict.fromkeys(
        ["mlp.gate_proj.weight", "mlp.up_proj.weight"], np.full((intermediate, hidden), 0.01)
    )
    block["mlp.down_proj.weight"] = np.zeros((hidden, intermediate))
    block["self_attn.o_proj.weight"] = np.zeros((hidden, hidden))
    for layer in range(layers):
        tensors |= {f"model.layers.{layer}.{name}": value.astype(np.float32) for name, value in block.items()}
    # A turn first repeats the token that opened it.
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for state, opener in ((1, "\n"), (2, ":")):
        (token,) = tokenizer.encode(opener).ids
        tensors["lm_head.weight"][token] = 0
        tensors["lm_head.weight"][token, state] = (30 + np.log(thought_tokens)) / np.sqrt(hidden)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    write_config(
        folder / "config.json", config | {"intermediate_size": intermediate, "num_hidden_layers": layers}
    )


def measure(scratch, name, mean_seconds, prompts, samples, options):
    """Each step's generation time and episodes. The first step starts processes, and is left out."""
    (scratch / "tools.py").write_text(TOOL.format(mean_seconds=mean_seconds))
    config = {
        "version": 2,
        "steps": options.steps + 1,
        "policy": {"model": scratch / "model", "precision": "float32"},
        "data": {"train": scratch / "rows.jsonl"},
        "environment": {"file": scratch / "tools.py", "tools": ["add"], "max_turns": MAX_TURNS},
        "generation": {"max_new_tokens": 512},
        # With equal rewards nothing is trained, so every run samples the same episodes.
        "rewards": [{"name": "none", "type": "regex", "pattern": "never written"}],
        "algorithm": {"name": "grpo", "kl": {"coef": 0}},
        "batch": {"prompts": prompts, "samples_per_prompt": samples},
        "devices": {"type": options.device, "ranks": 1},
    }
    run = Run(scratch / name).train({}, config=write_config(scratch / "config.json", config))
    return [(run.metrics(step)["time/generate"], run.samples(step)) for step in range(2, options.steps + 2)]


def tool_seconds(episode):
    return sum(turn.get("seconds", 0) for turn in episode.get("turn_stats", []))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--prompts", type=int, default=8, help="with four episodes each")
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()

    results = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        save_model(scratch / "model")
        rows = [{"prompt": [{"role": "user", "content": f"Add {i} and 2."}]} for i in range(64)]
        write_rows(scratch / "rows.jsonl", rows)
        # What an episode's own decoding takes, from the smallest batch.
        token_seconds = statistics.median(
            seconds / max(episode["length"] for episode in episodes)
            for seconds, episodes in measure(scratch, "pair", 0, 1, 2, options)
        )
        instant = measure(scratch, "instant", 0, options.prompts, 4, options)
        typical = statistics.median(seconds for seconds, _ in instant)
        # An episode with the most calls sleeps for this multiple of the decoding, on average.
        for name, multiple in {"fast_tools": 0.1, "even": 0.7, "slow_tools": 4}.items():
            steps = []
            mean_seconds = multiple * typical / (MAX_TURNS - 1)
            for (decoding, expected), (generation, episodes) in zip(
                instant, measure(scratch, name, mean_seconds, options.prompts, 4, options), strict=True
            ):
                if options.device == "cpu":
                    assert [e["response"] for e in episodes] == [e["response"] for e in expected]
                slowest = max(tool_seconds(e) + e["length"] * token_seconds for e in episodes)
                steps.append(
                    {
                        "generation_s": generation,
                        "decoding_s": decoding,
                        "slowest_episode_s": slowest,
                        "ratio": generation / max(decoding, slowest),
                        "turns": statistics.mean(
                            sum(turn["role"] == "assistant" for turn in e["turns"]) for e in episodes
                        ),
                    }
                )
            results[name] = {key: statistics.median(step[key] for step in steps) for key in steps[0]}
            print(name, results[name], flush=True)
    worst = max(result["ratio"] for result in results.values())
    print(json.dumps(results | {"worst_ratio": worst}))
    assert worst <= BOUND, f"Generation took {worst:.2f} times its lower bound."


if __name__ == "__main__":
    main()
