"""`reins data` returns the tokens and loss masks that TRL's trainers prepare."""

import pytest
from chats import TALK, assistant
from programs import answers, set_flags
from small_models import save_classifier
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

# The second prompt ends inside a token, and the third with a space that joins the next word.
PLAIN = [
    ("The sky is", " blue.", " green."),
    ("The sk", "y is blue", "?"),
    ("The sky is ", "blue</s>", "green"),
]


def prepared_by_trl(name, folder, rows, scratch):
    import trl
    from datasets import Dataset

    extra = {"ref_model": AutoModelForCausalLM.from_pretrained(folder)} if name == "DPO" else {}
    return getattr(trl, f"{name}Trainer")(
        AutoModelForSequenceClassification.from_pretrained(folder, num_labels=1)
        if name == "Reward"
        else AutoModelForCausalLM.from_pretrained(folder),
        args=getattr(trl, f"{name}Config")(scratch, use_cpu=True, bf16=False, report_to="none"),
        train_dataset=Dataset.from_list(rows),
        processing_class=PreTrainedTokenizerFast.from_pretrained(folder),
        **extra,
    ).train_dataset


AS_TRL = {"data.chat.apply": "never"}
EXAMPLES = {
    "text": [{"text": "The sky is blue"}, {"text": "green</s>"}],
    "completion": [{"prompt": prompt, "completion": completion} for prompt, completion, _ in PLAIN],
    "chat completion": [{"prompt": TALK[:n], "completion": TALK[n : n + 1]} for n in (2, 4)],
    "messages": [{"messages": TALK}, {"messages": TALK[:4]}],
}
PAIRS = {
    "plain": [{"prompt": prompt, "chosen": good, "rejected": bad} for prompt, good, bad in PLAIN],
    "implicit": [{"chosen": "The sky is blue.", "rejected": "The sky is green."}],
    "chat": [{"prompt": TALK[:4], "chosen": TALK[4:], "rejected": [assistant("\nred")]}],
    "implicit chat": [{"chosen": TALK, "rejected": [*TALK[:4], assistant("red")]}],
}


@pytest.mark.parametrize("form", EXAMPLES)
def test_sft_learns_what_trl_learns(form, chat_model, read, tmp_path):
    ours, _ = read(
        EXAMPLES[form], "sft", chat_model, AS_TRL | {"data.learn": "all" if form == "messages" else "auto"}
    )
    for example, theirs in zip(
        ours, prepared_by_trl("SFT", chat_model, EXAMPLES[form], tmp_path), strict=True
    ):
        (text,) = example["texts"]
        assert text["ids"] == theirs["input_ids"]
        assert text["learned"] == [0] + [int(label != -100) for label in theirs["labels"][1:]]


@pytest.mark.parametrize("form", PAIRS)
def test_dpo_splits_a_pair_as_trl_does(form, chat_model, read, tmp_path):
    ours, _ = read(PAIRS[form], "dpo", chat_model, AS_TRL)
    for example, theirs in zip(ours, prepared_by_trl("DPO", chat_model, PAIRS[form], tmp_path), strict=True):
        for text, side in zip(example["texts"], ("chosen_ids", "rejected_ids"), strict=True):
            assert text["ids"] == theirs["prompt_ids"] + theirs[side]
            assert text["learned"] == [0] * len(theirs["prompt_ids"]) + [1] * len(theirs[side])


@pytest.mark.parametrize("form", ["chat", "implicit chat"])
def test_a_reward_model_reads_chats_as_trl_does(form, chat_model, read, tmp_path):
    (ours,), _ = read([PAIRS[form][0] | {"margin": 0.5}], "reward_model", chat_model)
    (theirs,) = prepared_by_trl("Reward", chat_model, PAIRS[form], tmp_path)
    assert [text["ids"] for text in ours["texts"]] == [theirs["chosen_ids"], theirs["rejected_ids"]]
    assert ours["margin"] == 0.5


def test_an_encoder_is_trained_on_the_text_that_it_later_scores(read, tmp_path):
    import torch

    judge = save_classifier(tmp_path / "judge", labels=("SCORE",))
    rows = [{"instruction": "add", "input": "1 2", "system": "be brief", "chosen": "3", "rejected": "4"}]
    (example,), _ = read(rows, "reward_model", judge)
    ids = example["texts"][0]["ids"]
    assert ids == AutoTokenizer.from_pretrained(judge)("be brief\nadd\n\n1 2\n3")["input_ids"]

    (prompt,), _ = read(rows, "ppo")
    rewards = set_flags({"rewards": [{"name": "judge", "type": "classifier", "model": judge}]})
    (score,) = answers("score", "offline", *rewards, lines=[prompt | {"response": "3"}])
    expected = AutoModelForSequenceClassification.from_pretrained(judge)(torch.tensor([ids])).logits.item()
    assert score["reward"] == pytest.approx(expected, abs=1e-4)
