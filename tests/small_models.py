"""Small random models that transformers saves. Their weights are large enough for faults to show."""

import json
import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    DistilBertConfig,
    DistilBertForSequenceClassification,
    GPT2Config,
    GPT2LMHeadModel,
)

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
    return save_byte_tokenizer(folder)


def save_byte_tokenizer(folder, chat_template=None):
    vocabulary = {symbol: index for index, symbol in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    if chat_template:
        (folder / "chat_template.jinja").write_text(chat_template)
    return folder


# Each family with the options that set it apart. The windows are shorter than the tests' texts.
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
DECODERS = {
    "gpt2": ("gpt2", {}),
    "llama": ("llama", {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}),
    "llama-biases": (
        "llama",
        {
            "attention_bias": True,
            "mlp_bias": True,
            "num_key_value_heads": 4,
            "rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 1e4},
        },
    ),
    "mistral": ("mistral", {"sliding_window": 7}),
    "qwen2": ("qwen2", {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1}),
    "qwen3": ("qwen3", {"head_dim": 12, "num_key_value_heads": 1, "tie_word_embeddings": True}),
    "gpt_neox": ("gpt_neox", {"num_attention_heads": 2}),
    "gpt_neox-sequential": (
        "gpt_neox",
        {
            "use_parallel_residual": False,
            "attention_bias": False,
            "tie_word_embeddings": True,
            "rope_parameters": {
                "rope_type": "yarn",
                "rope_theta": 50.0,
                "factor": 4.0,
                "original_max_position_embeddings": 32,
                "partial_rotary_factor": 0.75,
            },
        },
    ),
    "smollm3": (
        "smollm3",
        {"no_rope_layer_interval": 2, "use_sliding_window": True, "sliding_window": 5, "pad_token_id": None},
    ),
}


def save_family(folder, family, labels=None, dtype=torch.float32, chat_template=None, **options):
    """A model over bytes: a policy, or with `labels` a classifier."""
    torch.manual_seed(2)
    model_type, own = DECODERS.get(family, (family, {}))
    sizes = {
        "vocab_size": END + 1,
        "hidden_size": 32,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "max_position_embeddings": 128,
        "initializer_range": 0.15,
    }
    if family != "gpt2":
        sizes |= {"intermediate_size": 40, "num_key_value_heads": 2}
    if family in DECODERS:
        sizes |= {"bos_token_id": END, "eos_token_id": [END, *range(5, END, 16)]}
    if labels:
        sizes["id2label"] = dict(enumerate(labels))
    maker = AutoModelForSequenceClassification if labels else AutoModelForCausalLM
    model = maker.from_config(AutoConfig.for_model(model_type, **sizes | own | options))
    roughen(model).to(dtype).save_pretrained(folder)
    return save_byte_tokenizer(folder, chat_template)


def save_adapter(folder, base, labels=None, **options):
    """A LoRA adapter from peft, with every tensor moved off its first value."""
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(3)
    model = (
        AutoModelForSequenceClassification.from_pretrained(base, num_labels=labels)
        if labels
        else AutoModelForCausalLM.from_pretrained(base)
    )
    config = {
        "r": 4,
        "lora_alpha": 6,
        "target_modules": "all-linear",
        "task_type": "SEQ_CLS" if labels else "CAUSAL_LM",
        "fan_in_fan_out": model.config.model_type == "gpt2",
    }
    model = get_peft_model(model, LoraConfig(**config | options))
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(0.1 * torch.randn_like(parameter))
    model.save_pretrained(folder, save_embedding_layers=False)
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


CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TURN_END = END + 2


def edit_json(file, **changes):
    """A value of `...` removes its key."""
    changed = (json.loads(file.read_text()) if file.exists() else {}) | changes
    file.write_text(json.dumps({key: value for key, value in changed.items() if value is not ...}))


def save_chat_model(folder, family="llama", template=CHATML, **options):
    """As a base model with a template: only <|endoftext|> is listed as an end, and some rows are spare."""
    sizes = {"vocab_size": END + 8, "eos_token_id": END, "max_position_embeddings": 4096}
    save_family(folder, family, chat_template=template, **sizes | options)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    edit_json(
        folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast", eos_token="<|endoftext|>"
    )
    return folder


@torch.no_grad()
def make_say(folder, ids):
    """Rewires a Llama to write these distinct tokens after any other one, and then to repeat the last."""
    model = AutoModelForCausalLM.from_pretrained(folder, tie_word_embeddings=False)
    for parameter in model.parameters():
        parameter.zero_()
    model.model.norm.weight.fill_(1)
    table, head = model.model.embed_tokens.weight, model.lm_head.weight
    table[:, 0] = 1
    for place, token in enumerate(ids):
        table[token] = torch.eye(table.shape[1])[min(place + 1, len(ids) - 1)]
        head[token, place] = 10
    model.save_pretrained(folder)
    return folder
