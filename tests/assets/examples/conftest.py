"""A model with a BPE tokenizer, and `reins data` on it."""

import json
import shutil

import pytest
from chats import DEEPSEEK_END
from programs import reins, set_flags
from small_models import CHATML
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

SPECIAL = [
    "<s>",
    "</s>",
    "<pad>",
    "<|im_start|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<end_of_turn>",
    "<|end|>",
    DEEPSEEK_END,
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A Llama whose tokenizer merges whole words, and puts a BOS token before a text."""
    folder = tmp_path_factory.mktemp("model")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=SPECIAL, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator(["The sky is blue and green\n\n"], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    fast = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", pad_token="<pad>"
    )
    fast.save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(fast), bos_token_id=0, eos_token_id=1, pad_token_id=2, **sizes)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def chat_model(model, tmp_path_factory):
    folder = shutil.copytree(model, tmp_path_factory.mktemp("chat") / "model")
    (folder / "chat_template.jinja").write_text(CHATML)
    return folder


@pytest.fixture(scope="module")
def tokenizer(model):
    return PreTrainedTokenizerFast.from_pretrained(model)


@pytest.fixture
def read(tmp_path):
    """Returns the printed rows and the messages."""

    def run(rows, algorithm, model=None, settings=None, expect=0):
        file = rows
        if isinstance(rows, list):
            file = tmp_path / "rows.jsonl"
            file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        given = {"algorithm.name": algorithm} if algorithm else {}
        given |= {"policy.model": model, "devices.type": "cpu"} if model else {}
        done = reins("data", file, *set_flags(given | (settings or {})), expect=expect)
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]], done.stderr

    return run
