"""How chats become prompts in real runs."""

import json

import pytest
from chats import TEMPLATE, user
from programs import Run, answers, problem_messages, reins, set_flags, write_rows
from small_models import save_adapter, save_family


def test_chats_get_the_template_and_long_ones_are_skipped(chat_job, tmp_path):
    run = Run(tmp_path).train(chat_job | {"data.chat.arguments": {"enable_thinking": False}})
    assert [s["prompt"] for s in run.samples(1)] == [
        "<|endoftext|>[s]S/[u]Hi/[a]!",
        "<|endoftext|>[s]Own/[u]A/[a]B<|endoftext|>[u]C/[a]!",
        "<|endoftext|>[s]S/[u]plain/[a]!",
        "<|endoftext|>[s]S/[u]Hi/[a]!",
    ]
    assert run.json("manifest.json")["data"]["train"]["left_out"] == 1
    assert any("skipped (line 4)" in event["text"] for event in run.records("events"))


def test_a_long_chat_is_truncated_inside_its_content(chat_job, tmp_path):
    run = Run(tmp_path).train(chat_job | {"data.too_long": "cut"})
    cut = run.samples(1)[3]
    assert cut["prompt"] == "<|endoftext|>[s]S/[u]" + "x" * 11 + "tail/[a]"
    assert len(cut["tokens"]["prompt_ids"]) == 28
    assert run.metrics(1)["prompt/cut"] == 1


def test_a_template_from_a_file_is_kept_in_the_run_and_its_export(chat_job, tmp_path):
    text = "{% for m in messages %}{{ m.content }}>{% endfor %}"
    (tmp_path / "own.jinja").write_text(text)
    run = Run(tmp_path / "run").train(chat_job | {"data.chat.template": tmp_path / "own.jinja"})
    assert run.samples(1)[0]["prompt"] == "S>Hi>"
    assert run.json("config.json")["data"]["chat"]["template"] == text
    reins("export", run.folder, "--out", tmp_path / "out")
    assert (
        answers("tokenize", "--model", tmp_path / "out", lines=[{"messages": [user("Hi")]}])[0]["text"]
        == "Hi>"
    )


@pytest.mark.slow
def test_a_resumed_run_keeps_its_date(chat_job, tmp_path):
    run = Run(tmp_path).train(
        chat_job
        | {"data.chat.template": "{{ strftime_now('%Y') }}{{ messages | map(attribute='content') | join }}"}
    )
    in_june_2001 = 992_000_000
    (tmp_path / "manifest.json").write_text(json.dumps(run.json("manifest.json") | {"created": in_june_2001}))
    run.resume({"steps": 2})
    assert all(s["prompt"].startswith("2001") for s in run.samples(2))


def test_a_changed_chat_template_is_refused_on_resume(chat_job, tmp_path):
    policy = save_family(tmp_path / "policy", "llama", chat_template=TEMPLATE)
    run = Run(tmp_path / "run").train(chat_job | {"policy.model": policy})
    (policy / "chat_template.jinja").write_text("X" + TEMPLATE)
    assert "chat_template.jinja in" in run.resume({"steps": 2}, expect=2).stderr


def test_chat_mistakes_are_found_before_launch(chat_job, job):
    assert (
        "no chat template"
        in problem_messages(chat_job | {"policy.model": job["policy.model"]})["data.chat.template"]
    )
    raising = "{{ raise_exception('No system role') if messages[0].role == 'system' }}"
    assert "No system role" in str(problem_messages(chat_job | {"data.chat.template": raising}))
    assert (
        "include"
        in problem_messages(chat_job | {"data.chat.template": "{% include 'x' %}"})["data.chat.template"]
    )
    assert (
        "enable_think"
        in problem_messages(chat_job | {"data.chat.arguments": {"enable_think": False}}, 0)[
            "data.chat.arguments"
        ]
    )
    assert (
        "treats as true"
        in problem_messages(chat_job | {"data.chat.arguments.enable_thinking": "False"})[
            "data.chat.arguments"
        ]
    )


def test_truncation_drops_earlier_turns_and_keeps_the_control_and_system_prompt(chat_job, tmp_path):
    earlier = [user("old"), {"role": "assistant", "content": "older"}]
    rows = [
        {"prompt": [*earlier, user("0123456789" * 2)]},
        {"prompt": [{"role": "system", "content": "s" * 30}, user("Why?")]},
    ]
    settings = {
        "data": {"train": write_rows(tmp_path / "rows.jsonl", rows), "max_prompt_tokens": 28},
        "data.too_long": "cut",
        "data.draw": {"c": ["[up]"]},
        "data.template": "{c} {prompt}",
    }
    run = Run(tmp_path / "run").train(chat_job | settings)
    assert {s["prompt"] for s in run.samples(1)} == {"<|endoftext|>[s]S/[u][up] 0123456789/[a]"}
    assert run.json("manifest.json")["data"]["train"]["left_out"] == 1


def test_an_adapters_template_and_a_rows_tools_reach_the_prompt(job, tmp_path):
    adapter = save_adapter(tmp_path / "adapter", job["policy.model"])
    (adapter / "chat_template.jinja").write_text("{{ tools[0].name }}:{{ messages[0].content }}")
    rows = write_rows(
        tmp_path / "rows.jsonl", [{"prompt": [user("Hi")], "tools": [{"name": "add"}]}, {"prompt": "plain"}]
    )
    run = Run(tmp_path / "run").train(
        job | {"policy.adapter": adapter, "data": {"train": rows, "chat": {"apply": "never"}}, "steps": 1}
    )
    assert {s["prompt"] for s in run.samples(1)} == {"add:Hi", "plain"}


@pytest.mark.slow
@pytest.mark.parametrize("template", [None, TEMPLATE], ids=["plain", "chat"])
def test_alpaca_rows_and_pairs_give_the_prompts_of_offline_training(job, tmp_path, template):
    model = save_family(tmp_path / "policy", "llama", chat_template=template)
    rows = [
        {"instruction": "Add", "input": "1 2", "system": "S", "chosen": "3", "rejected": "4"},
        {"instruction": "Again", "input": "", "history": [["a", "b"]], "chosen": "c", "rejected": "d"},
    ]
    (tmp_path / "alpaca.json").write_text(json.dumps(rows, indent=1))
    implicit = write_rows(tmp_path / "implicit.jsonl", [{"chosen": "It is good", "rejected": "It is bad"}])
    files = {"data.train": tmp_path / "alpaca.json", "data.eval": implicit, "data.template": "{prompt}?"}
    run = Run(tmp_path / "run").train(
        job | files | {"policy.model": model, "steps": 1, "batch": {"prompts": 2}, "devices.ranks": 1}
    )
    offline = set_flags(files | {"algorithm.name": "dpo", "policy.model": model})
    examples = answers("data", files["data.train"], *offline, lines=[])
    prompts = {(sample["split"], sample["row"]): sample["prompt"] for sample in run.records("samples")}
    assert prompts == {(example["split"], example["row"]): example["prompt"] for example in examples}
    assert prompts["eval", 0] == ("<|endoftext|>[u]It is?/[a]" if template else "It is?")
    assert prompts["train", 0] == (
        "<|endoftext|>[s]S/[u]Add\n\n1 2?/[a]"
        if template
        else "S\n\nInstruction:\nAdd\n\n1 2?\n\nResponse:\n"
    )


def test_malformed_tools_are_refused_and_a_plain_string_is_only_a_column(chat_job, tmp_path):
    rows = write_rows(
        tmp_path / "rows.jsonl", [{"prompt": "a", "tools": "hammer"}, {"prompt": "b", "tools": "[{"}]
    )
    assert (
        'line 2: the field "tools" is a string, not a JSON list'
        in problem_messages(chat_job | {"data": {"train": rows}})["data.train"]
    )
