"""Small random models that transformers saves. Their weights are large enough for faults to show."""

import json
import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import DistilBertConfig, DistilBertForSequenceClassification, GPT2Config, GPT2LMHeadModel

END = 256


def roughen(model):
    """Biases of 0 and norms of 1 would hide a forgotten tensor."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter.add_(0.2 * torch.randn_like(parameter))
    return model.eval()


def save_policy(folder, dtype=torch.float32, shard_size="1GB", **options):
    """A GPT-2 over bytes. Every 16th token ends a response, so lengths differ."""
    torch.manual_seed(0)
    sizes = {"vocab_size": END + 1, "n_positions": 96, "n_embd": 32, "n_layer": 3, "n_head": 4}
    ends = {"bos_token_id": END, "eos_token_id": [END, *range(5, END, 16)], "initializer_range": 0.15}
    model = roughen(GPT2LMHeadModel(GPT2Config(**sizes | ends | options)))
    model.to(dtype).save_pretrained(folder, max_shard_size=shard_size)

    vocabulary = {symbol: index for index, symbol in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def save_classifier(folder, labels=("NEGATIVE", "POSITIVE"), positions=64):
    """A DistilBERT over single letters."""
    torch.manual_seed(1)
    letters = string.ascii_lowercase + string.digits
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *string.punctuation,
        *(f"##{c}" for c in letters),
    ]
    config = DistilBertConfig(
        vocab_size=len(words),
        max_position_embeddings=positions,
        dim=32,
        hidden_dim=48,
        n_layers=2,
        n_heads=2,
        initializer_range=0.3,
        id2label=dict(enumerate(labels)),
    )
    roughen(DistilBertForSequenceClassification(config)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words) + "\n")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    return folder


def small_job(folder):
    """Settings over the offline preset: the two models, uneven prompts, and a batch that divides badly."""
    prompts = folder / "prompts.jsonl"
    texts = [
        "a",
        "The film",
        "I saw it twice, and",
        "Why?",
        "é",
        "One two three four five six seven eight",
        "It is",
    ]
    prompts.write_text("".join(json.dumps({"prompt": text, "n": n}) + "\n" for n, text in enumerate(texts)))
    return {
        "policy.model": save_policy(folder / "policy"),
        "data.train": prompts,
        "data.eval": prompts,
        "rewards": [
            {
                "name": "judge",
                "type": "classifier",
                "model": save_classifier(folder / "judge"),
                "label": "POSITIVE",
            },
            {"name": "letters", "type": "regex", "pattern": "[a-z]", "measure": "count", "weight": 0.25},
        ],
        "generation.max_new_tokens": 12,
        "generation.temperature": 0.7,
        "batch.prompts": 7,
        "batch.mini": 7,
        "batch.epochs": 1,
        "optimizer.lr": 1e-3,
        "algorithm.kl": {"coef": 0.2, "target": 6.0, "horizon": 100},
        "checkpoint.every": 1,
        "eval.every": 2,
    }
