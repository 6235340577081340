"""`reins models` lists the hub cache."""

import json

from programs import reins


def test_cached_models_are_listed_by_what_they_can_serve_as(tmp_path):
    gpt2 = {"model_type": "gpt2", "n_layer": 1, "n_embd": 8, "n_head": 2, "n_positions": 16, "vocab_size": 32}
    cached = {
        "models--bare": {
            "config.json": gpt2 | {"architectures": ["GPT2LMHeadModel"]},
            "model.safetensors": {},
        },
        "models--me--judge": {"config.json": gpt2 | {"architectures": ["GPT2ForSequenceClassification"]}},
        "models--me--lora": {"adapter_config.json": {"peft_type": "LORA"}},
        "models--me--vision": {"config.json": {"model_type": "vit"}},
        "models--me--wrong": {"config.json": [1]},
        "datasets--me--rows": {"config.json": gpt2},
    }
    for name, files in cached.items():
        snapshot = tmp_path / name / "snapshots" / ("a" * 40)
        snapshot.mkdir(parents=True)
        for file, content in files.items():
            header = (2).to_bytes(8, "little") if file.endswith(".safetensors") else b""
            (snapshot / file).write_bytes(header + json.dumps(content).encode())
    listed = json.loads(reins("models", "--json", env={"HF_HUB_CACHE": tmp_path}).stdout)
    assert [(model["name"], model["kind"]) for model in listed] == [
        ("bare", "policy"),
        ("me/judge", "classifier"),
        ("me/lora", "adapter"),
        ("me/vision", "other"),
        ("me/wrong", "other"),
    ]
    assert [model["has_weights"] for model in listed[:2]] == [True, False]
    assert reins("models", "--json", env={"HF_HUB_CACHE": tmp_path / "none"}).stdout == "[]\n"
