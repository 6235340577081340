"""Whatever a script or a file gives its trainer is carried over, named in a note, or refused."""

import json

import pytest
from imports import imported, refusal
from programs import answers, reins, set_flags


def test_the_policy_and_the_reference_are_those_that_the_trainer_is_given(write):
    script = """
        from transformers import AutoModelForCausalLM
        from trl import DPOConfig, DPOTrainer
        frozen = AutoModelForCausalLM.from_pretrained("org/first")
        trained = AutoModelForCausalLM.from_pretrained("org/second")
        DPOTrainer(trained, ref_model=frozen, args=DPOConfig()).train()
    """
    policy = imported(write("a.py", script))[0]["policy"]
    assert (policy["model"], policy["reference"]) == ("org/second", "org/first")


@pytest.mark.parametrize(
    "argument", ["tools", "environment_factory", "rollout_func", "callbacks", "invented"]
)
def test_an_argument_of_the_trainer_that_is_not_carried_over_is_named(argument, write):
    script = (
        f"import mine\nfrom trl import *\nGRPOTrainer('o/m', 'o/r', GRPOConfig(), {argument}=mine.it).train()"
    )
    assert argument in json.dumps(imported(write("a.py", script))[1])


def test_the_trainers_own_quantization_is_carried_over(write):
    script = """
        from peft import LoraConfig
        from transformers import BitsAndBytesConfig
        from trl import SFTConfig, SFTTrainer
        nf4 = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
        SFTTrainer("org/m", SFTConfig(), peft_config=LoraConfig(), quantization_config=nf4).train()
    """
    assert imported(write("a.py", script))[0]["policy"]["quantization"] == "nf4"


@pytest.mark.parametrize(("trainer", "config"), [("KTO", "KTO"), ("ORPO", "DPO"), ("OnlineDPO", "OnlineDPO")])
def test_a_trainer_that_reins_lacks_is_never_taken_for_another(trainer, config, write):
    script = f"from trl import *\n{trainer}Trainer('org/m', args={config}Config(beta=0.1)).train()"
    assert trainer in refusal(write("a.py", script))


def imported_file(write, rows, **fields):
    data = write("rows.jsonl", json.dumps(rows))
    job = write("trl.json", {"model_name_or_path": "builtin:tiny", "dataset_name": str(data)} | fields)
    return write("imported.json", imported(job)[0])


@pytest.mark.slow
def test_trls_reasoning_reward_reads_the_solution_after_the_reasoning(write):
    row = {"prompt": "p", "solution": "6", "answer": "B"}
    config = imported_file(write, row, reward_funcs=["reasoning_accuracy_reward"], max_completion_length=8)
    responses = [r"<think>\boxed{6}, or", r"\boxed{6}", r"<think>so</think>\boxed{6}"]
    scores = answers("score", config, lines=[row | {"response": response} for response in responses])
    assert [score["reward"] for score in scores] == [0, 0, 1]


def test_a_reward_model_gets_no_start_token_as_in_trl(write, tmp_path):
    import torch
    from small_models import END, save_family
    from tokenizers import Tokenizer, processors
    from transformers import AutoModelForSequenceClassification

    judge = save_family(tmp_path / "judge", "llama", labels=("score",))
    tokenizer = Tokenizer.from_file(str(judge / "tokenizer.json"))
    ids = tokenizer.encode("Fine day").ids
    tokenizer.post_processor = processors.TemplateProcessing(
        "<|endoftext|> $A", None, [("<|endoftext|>", END)]
    )
    tokenizer.save(str(judge / "tokenizer.json"))
    config = imported_file(
        write, {"prompt": "p"}, reward_model_name_or_path=str(judge), max_completion_length=8
    )
    (score,) = answers("score", config, lines=[{"prompt": "Fine", "response": " day"}])
    theirs = AutoModelForSequenceClassification.from_pretrained(judge)(torch.tensor([ids])).logits.item()
    assert score["reward"] == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("field", ["text", "formatted"])
def test_sft_learns_all_of_the_text_field_whatever_lies_beside_it(field, write):
    row = {field: "Ask. Tell.", "instruction": "Ask.", "output": "Tell."}
    config = json.loads(imported_file(write, row, dataset_text_field=field).read_text())
    flags = set_flags({key: config[key] for key in ("algorithm", "policy", "data")})
    (text,) = json.loads(reins("data", config["data"]["train"], *flags).stdout)["texts"]
    assert text["learned"] == [0] + [1] * len(row[field])


SCRIPT = """
from peft import LoHaConfig, PeftModel
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification
from trl import GRPOConfig, GRPOTrainer, clone_chat_template
model = AutoModelForCausalLM.from_pretrained("org/m")
judge = AutoModelForSequenceClassification.from_pretrained("org/r")
{before}
trainer = GRPOTrainer(model, judge, GRPOConfig(){arguments})
{after}
trainer.train()
"""


def grpo_script(write, before="", arguments="", after=""):
    return write("a.py", SCRIPT.format(before=before, arguments=arguments, after=after))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("judge = PeftModel.from_pretrained(judge, 'org/a')", "adapter"),
        ("model = PeftModel.from_pretrained(model, 'org/sft').merge_and_unload()", "org/sft"),
        ("model = PeftModel.from_pretrained(model, 'org/a', revision='v3')", "revision"),
        ("model.config.rope_theta = 5", "rope_theta"),
        ("model.model.embed_tokens.requires_grad_(False)", "requires_grad_"),
        ("for p in model.parameters(): p.requires_grad = False", "requires_grad"),
        ("import mine; mine.freeze(model)", "freeze"),
        ("clone_chat_template(model, None, 'org/c')", "clone_chat_template"),
    ],
)
def test_what_a_script_does_to_a_model_is_named(line, named, write):
    assert named in json.dumps(imported(grpo_script(write, line))[1])


def test_a_setting_that_is_changed_on_the_trainer_is_carried_over(write):
    assert (
        imported(grpo_script(write, after="trainer.args.learning_rate = 0.25"))[0]["optimizer"]["lr"] == 0.25
    )


def test_the_data_is_what_the_trainer_has_in_the_end(write):
    loads = "from datasets import load_dataset; rows = load_dataset('org/first'); "
    other = "load_dataset('org/last', split='train')"
    for script in (
        {"before": f"{loads}rows['train'] = {other}"},
        {"before": loads, "after": f"trainer.train_dataset = {other}"},
    ):
        config, _ = imported(grpo_script(write, arguments=", train_dataset=rows['train']", **script))
        assert "org/last" in config["data"]["train"]


def test_another_kind_of_adapter_or_an_experimental_trainer_is_refused(write):
    assert "LoHa" in refusal(grpo_script(write, arguments=", peft_config=LoHaConfig(r=4)"))
    assert "gspo_token" in refusal(grpo_script(write, "from trl.experimental.gspo_token import GRPOTrainer"))
