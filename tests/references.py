"""What transformers, peft and bitsandbytes compute, for tests to compare with."""

import pytest
import torch
from programs import DATA
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D


def load_policy(folder, adapter=None, nf4=False, dtype=torch.float32):
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    if nf4:
        round_to_nf4(model)
    if adapter:
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, adapter, is_trainable=True, torch_device="cpu")
    return model.to(dtype).eval()


@torch.no_grad()
def round_to_nf4(model):
    from bitsandbytes.functional import dequantize_4bit, quantize_4bit

    for module in model.base_model.modules():
        if isinstance(module, torch.nn.Linear | Conv1D):
            weight = module.weight.T if isinstance(module, Conv1D) else module.weight
            # As one row: with AVX-512, bitsandbytes takes the wrong scales where a block spans two rows.
            packed = quantize_4bit(weight.reshape(1, -1), blocksize=64, quant_type="nf4")
            weight.copy_(dequantize_4bit(*packed).view(weight.shape))


@torch.no_grad()
def expected_logprobs(model, ids, temperature=1.0):
    logits = model(torch.tensor([ids])).logits[0, :-1] / temperature
    return logits.log_softmax(-1)[range(len(ids) - 1), ids[1:]].tolist()


def sampled(tokens, values):
    """Of one value for each of a record's `ids`, those of the tokens that the policy sampled."""
    mask = tokens.get("mask", [1] * len(tokens["ids"]))
    if isinstance(values, torch.Tensor):
        return values[torch.tensor(mask).bool()]
    return [value for value, kept in zip(values, mask, strict=True) if kept]


def assert_samples_come_from(model, samples, field="logprob", temperature=1.0):
    assert samples
    for sample in samples:
        tokens = sample["tokens"]
        expected = expected_logprobs(model, tokens["prompt_ids"] + tokens["ids"], temperature)
        assert sampled(tokens, tokens[field]) == pytest.approx(
            sampled(tokens, expected[-len(tokens["ids"]) :]), abs=1e-3
        )


TEXTS = [
    "The film was a joy from start to finish.",
    "I walked out after twenty minutes; what a mess!",
    "naïve café, 日本語 and 🎬\n\ttabs",
    "a",
]


def published(name):
    """A file of the public data. Skips the test if it is missing."""
    if not (DATA / name).exists():
        pytest.skip(f"the public data is not in {DATA}")
    return DATA / name
