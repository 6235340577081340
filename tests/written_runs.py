"""A run folder with one checkpoint, written as the manual describes it, and a private hub cache."""

import hashlib
import json

import numpy as np
import torch
from programs import reins
from safetensors.numpy import save
from small_models import save_byte_tokenizer

BASE = "org/base"
COMMIT = "c" * 40


class WrittenRun:
    """Save the base model into `base`, then call `save` and `export`."""

    def __init__(self, folder):
        self.folder = folder
        self.base = folder / "cache" / "models--org--base" / "snapshots" / COMMIT
        self.base.mkdir(parents=True)
        self.env = {"HF_HUB_CACHE": str(folder / "cache"), "HF_HUB_OFFLINE": "1"}

    def save(self, tensors, state=None, config=None):
        models = {"policy": {"model": BASE, "revision": "main", "commit": COMMIT, "fingerprint": ""}}
        checkpoint = self.folder / "run" / "checkpoints" / "step-000001"
        checkpoint.mkdir(parents=True)
        part = save(
            {f"weights/{name}@0": np.ravel(value.detach().float()) for name, value in tensors.items()}
        )
        (checkpoint / "part-0.safetensors").write_bytes(part)
        manifest = {
            "format": 1,
            "step": 1,
            "state": state or {},
            "record_bytes": {},
            "config": config or {},
            "files": [
                {"name": "part-0.safetensors", "bytes": len(part), "sha256": hashlib.sha256(part).hexdigest()}
            ],
            "shapes": {name: list(value.shape) for name, value in tensors.items()},
        }
        (checkpoint / "manifest.json").write_text(json.dumps(manifest))
        (self.folder / "run" / "manifest.json").write_text(json.dumps({"format": 1, "models": models}))
        (self.folder / "run" / "config.json").write_text(json.dumps(config or {}))
        return self

    def as_llama(self, tensors):
        """Names these as the matrices of a Llama, whatever their shapes, and writes its other files."""
        matrices = [
            *(f"self_attn.{p}_proj" for p in "qkvo"),
            *(f"mlp.{p}_proj" for p in ("gate", "up", "down")),
        ]
        layers = range(len(tensors) // len(matrices) + 1)
        names = [f"model.layers.{n}.{name}.weight" for n in layers for name in matrices]
        norms = [f"layers.{n}.{place}_layernorm" for n in layers for place in ("input", "post_attention")]
        sizes = dict.fromkeys(
            ["hidden_size", "intermediate_size", "vocab_size", "max_position_embeddings"], 2
        )
        config = {"model_type": "llama", "num_hidden_layers": len(layers), "num_attention_heads": 1}
        (self.base / "config.json").write_text(json.dumps(config | sizes | {"tie_word_embeddings": True}))
        save_byte_tokenizer(self.base)
        rest = [
            *names[len(tensors) :],
            *(f"model.{name}.weight" for name in [*norms, "norm", "embed_tokens"]),
        ]
        return dict(zip(names, tensors, strict=False)) | {name: torch.ones(1, 1) for name in rest}

    def export(self, *flags, expect=0):
        """Returns the exported folder, or the error output."""
        out = self.folder / "out"
        done = reins("export", self.folder / "run", "--out", out, *flags, env=self.env, expect=expect)
        assert out.exists() == (expect == 0)
        return done.stderr if expect else out
