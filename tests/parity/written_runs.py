"""A run folder with one checkpoint, written as docs/formats.md describes it, and a private hub cache."""

import hashlib
import json

import numpy as np
from programs import reins
from safetensors.numpy import save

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

    def export(self, *flags, expect=0):
        """Gives the exported folder, or what a refusal said."""
        out = self.folder / "out"
        done = reins("export", self.folder / "run", "--out", out, *flags, env=self.env, expect=expect)
        assert out.exists() == (expect == 0)
        return done.stderr if expect else out
