"""The two jobs of the benchmark, and the arithmetic that each needs."""

import json
from dataclasses import asdict, dataclass

from huggingface_hub import hf_hub_download
from programs import GPT2, ROOT, SST2
from tokenizers import Tokenizer


@dataclass
class Work:
    algorithm: str
    model: str
    prompt_tokens: list[int]
    new_tokens: int
    samples_per_prompt: int = 1
    precision: str = "float32"
    device: str = "cpu"
    threads: int = 1

    def prompts(self):
        """Review openings, run together and cut to exactly those lengths."""
        tokenizer = Tokenizer.from_file(hf_hub_download(self.model, "tokenizer.json"))
        lines = (ROOT / "resources" / "prompts" / "reviews-train.txt").read_text().splitlines()
        texts = []
        for start, length in enumerate(self.prompt_tokens):
            texts.append(tokenizer.decode(tokenizer.encode(" ".join(lines[start:])).ids[:length]))
            assert len(tokenizer.encode(texts[-1]).ids) == length
        return texts

    def for_trl(self, steps):
        return json.dumps(asdict(self) | {"prompts": self.prompts(), "reward_model": SST2, "steps": steps})

    def for_reins(self, folder, ranks):
        data = folder / "prompts.jsonl"
        data.write_text("".join(json.dumps({"prompt": text}) + "\n" for text in self.prompts()))
        common = {
            "steps": 1000,
            "policy": {"model": self.model, "precision": self.precision},
            "data": {"train": str(data)},
            "generation": {"max_new_tokens": self.new_tokens, "min_new_tokens": self.new_tokens},
            "batch": {"prompts": len(self.prompt_tokens), "samples_per_prompt": self.samples_per_prompt},
            "devices": {"type": self.device, "ranks": ranks, "threads": self.threads},
            "checkpoint": {"every": 0},
        }
        if self.algorithm == "ppo":
            common["batch"] |= {"mini": 16, "epochs": 4}
            reward = {"type": "classifier", "model": SST2, "label": "POSITIVE", "precision": self.precision}
            return common | {"algorithm": {"name": "ppo"}, "rewards": [reward], "optimizer": {"lr": 1.41e-5}}
        common["batch"]["epochs"] = 1
        common["policy"]["lora"] = {"rank": 16, "alpha": 32}
        return common | {
            "algorithm": {"name": "grpo", "kl": {"coef": 0.04, "target": None}},
            "rewards": [{"type": "length", "unit": "characters", "name": "characters"}],
            "optimizer": {"lr": 1e-5},
        }

    def flops(self):
        """FLOPs of a step's matmuls, with each prompt read once, and logits only for responses."""
        samples = len(self.prompt_tokens) * self.samples_per_prompt
        tokens = sum(self.prompt_tokens) + samples * (self.new_tokens - 1)
        if self.algorithm == "ppo":
            blocks, head = 6 * 12 * 768 * 768, 768 * 50257
            forward = 2 * (blocks * tokens + head * samples * self.new_tokens)
            # Sampler, reference, and a forward and a double backward an epoch. The reward has like blocks.
            return forward * (2 + 4 * 3) + 2 * blocks * (tokens + samples)
        blocks, head = 30 * 576 * (2 * 576 + 2 * 192 + 3 * 1536), 576 * 49152
        adapter = 30 * 16 * (4 * 576 + 2 * (576 + 192) + 3 * (576 + 1536))
        forward = 2 * (blocks * tokens + head * samples * self.new_tokens)
        # Sampler, reference, forward and backward, in which only the adapter has a second matmul.
        return 4 * forward + 4 * 2 * adapter * tokens


JOBS = {
    "ppo": Work("ppo", GPT2, [4 + i % 9 for i in range(64)], 24),
    "grpo": Work("grpo", "HuggingFaceTB/SmolLM2-135M", [96, 117, 139, 160], 48, 8),
}
