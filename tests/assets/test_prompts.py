"""Chats, prompt templates, drawn columns and second passes, through real runs."""

import json
from collections import Counter

import pytest
from programs import DATA, Run, answers, reins, relative_difference, set_flags, write_rows
from small_models import END, save_adapter, save_byte_tokenizer, save_family

# It writes its own start token, and its own end token after an answer.
TEMPLATE = (
    "<|endoftext|>{% for m in messages %}[{{ m.role[0] }}]{{ m.content }}"
    "{{ '<|endoftext|>' if m.role == 'assistant' else '/' }}{% endfor %}"
    "{% if add_generation_prompt %}[a]{% if enable_thinking is false %}!{% endif %}{% endif %}"
)


def user(content):
    return {"role": "user", "content": content}


def rescored(run, samples):
    lines = [s["columns"] | {"prompt": s["prompt"], "response": s["response"]} for s in samples]
    return [answer["reward"] for answer in answers("score", run.folder / "config.json", lines=lines)]


def problems(settings, expect=2):
    found = json.loads(reins("check", "offline", "--json", *set_flags(settings), expect=expect).stdout)[
        "problems"
    ]
    return {problem["key"]: problem["message"] for problem in found}


@pytest.fixture(scope="module")
def chat_job(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    rows = [
        {"prompt": [user("Hi")]},
        {
            "prompt": [
                {"role": "system", "content": "Own"},
                user("A"),
                {"role": "assistant", "content": "B"},
                user("C"),
            ]
        },
        {"prompt": "plain"},
        {"prompt": [user("x" * 60 + "tail")]},
    ]
    return job | {
        "policy.model": save_family(folder / "policy", "llama", chat_template=TEMPLATE),
        "data": {"train": write_rows(folder / "rows.jsonl", rows), "shuffle": False, "max_prompt_tokens": 28},
        "data.chat": {"system": "S"},
        "batch": {"prompts": 4, "epochs": 1},
        "steps": 1,
    }


def test_chats_get_the_template_and_long_ones_are_left_out(chat_job, tmp_path):
    run = Run(tmp_path).train(chat_job | {"data.chat.arguments": {"enable_thinking": False}})
    assert [s["prompt"] for s in run.samples(1)] == [
        "<|endoftext|>[s]S/[u]Hi/[a]!",
        "<|endoftext|>[s]Own/[u]A/[a]B<|endoftext|>[u]C/[a]!",
        "<|endoftext|>[s]S/[u]plain/[a]!",
        "<|endoftext|>[s]S/[u]Hi/[a]!",
    ]
    assert run.json("manifest.json")["data"]["train"]["left_out"] == 1
    assert any("skipped (line 4)" in event["text"] for event in run.records("events"))


def test_a_long_chat_is_cut_inside_its_content(chat_job, tmp_path):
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


def test_a_resumed_run_keeps_its_date(chat_job, tmp_path):
    run = Run(tmp_path).train(
        chat_job
        | {"data.chat.template": "{{ strftime_now('%Y') }}{{ messages | map(attribute='content') | join }}"}
    )
    in_june_2001 = 992_000_000
    (tmp_path / "manifest.json").write_text(json.dumps(run.json("manifest.json") | {"created": in_june_2001}))
    run.resume({"steps": 2})
    assert all(s["prompt"].startswith("2001") for s in run.samples(2))


def test_a_chat_reward_model_applies_its_own_template_and_a_plain_one_none(chat_job, tmp_path):
    own = "{% for m in messages %}{{ m.role }}:{{ m.content }};{% endfor %}"
    judge = save_family(tmp_path / "judge", "qwen2", labels=("score",), chat_template=own)
    rewards = [
        {"name": "chat", "type": "classifier", "model": judge},
        {"name": "plain", "type": "classifier", "model": judge, "chat": False},
    ]
    run = Run(tmp_path / "run").train(chat_job | {"rewards": rewards})
    first = run.samples(1)[0]
    texts = [f"system:S;user:Hi;assistant:{first['response']};", f"S\nHi\n{first['response']}"]
    as_text = set_flags({"rewards": [rewards[1] | {"input": "response"}]})
    expected = answers(
        "score", "offline", *as_text, lines=[{"prompt": "", "response": text} for text in texts]
    )
    assert list(first["rewards"].values()) == pytest.approx([e["reward"] for e in expected], abs=1e-4)
    assert rescored(run, run.samples(1)) == pytest.approx([s["reward"] for s in run.samples(1)], abs=1e-4)


def test_score_makes_a_plain_prompt_a_chat_as_a_run_does(chat_job):
    flags = set_flags(chat_job | {"rewards": [{"type": "length", "input": "prompt+response"}]})
    lines = [{"prompt": prompt, "response": "r"} for prompt in ("Hi", [user("Hi")])]
    assert [a["reward"] for a in answers("score", "offline", *flags, lines=lines)] == [len("S\nHi\nr")] * 2


def test_a_changed_chat_template_is_refused_on_resume(chat_job, tmp_path):
    policy = save_family(tmp_path / "policy", "llama", chat_template=TEMPLATE)
    run = Run(tmp_path / "run").train(chat_job | {"policy.model": policy})
    (policy / "chat_template.jinja").write_text("X" + TEMPLATE)
    assert "chat_template.jinja in" in run.resume({"steps": 2}, expect=2).stderr


def test_a_templates_start_token_stands_once_in_training_and_in_scoring(chat_job, tmp_path):
    """With a tokenizer that would add one itself."""
    from tokenizers import Tokenizer, processors

    def adding_start(folder):
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<|endoftext|> $A", special_tokens=[("<|endoftext|>", END)]
        )
        tokenizer.save(str(folder / "tokenizer.json"))
        return folder

    policy = adding_start(save_family(tmp_path / "policy", "llama", chat_template=TEMPLATE))
    judge = adding_start(save_family(tmp_path / "judge", "llama", labels=("score",), chat_template=TEMPLATE))
    reward = {"type": "classifier", "model": judge}
    first = (
        Run(tmp_path / "run").train(chat_job | {"policy.model": policy, "rewards": [reward]}).samples(1)[0]
    )
    assert first["tokens"]["prompt_ids"].count(END) == 1

    save_byte_tokenizer(judge)
    text = f"<|endoftext|>[s]S/[u]Hi/[a]{first['response']}<|endoftext|>"
    (expected,) = answers(
        "score",
        "offline",
        *set_flags({"rewards": [reward | {"input": "response"}]}),
        lines=[{"prompt": "", "response": text}],
    )
    assert first["reward"] == pytest.approx(expected["reward"], abs=1e-4)


@pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")
def test_a_sentencepiece_response_keeps_its_first_space(job, tmp_path):
    from transformers import AutoTokenizer

    policy = save_family(tmp_path / "policy", "llama", vocab_size=32064, eos_token_id=2)
    for file in (DATA / "tokenizers/phi-3-mini").iterdir():
        (policy / file.name).write_bytes(file.read_bytes())
    samples = (
        Run(tmp_path / "run")
        .train(job | {"policy.model": policy, "steps": 1, "data.chat.apply": "never"})
        .samples(1)
    )
    tokenizer = AutoTokenizer.from_pretrained(policy)
    assert any(s["response"].startswith(" ") for s in samples)
    for s in samples:
        assert s["prompt"] + s["response"] == tokenizer.decode(
            s["tokens"]["prompt_ids"] + s["tokens"]["ids"], skip_special_tokens=True
        )


def test_chat_mistakes_are_found_before_launch(chat_job, job):
    assert (
        "no chat template" in problems(chat_job | {"policy.model": job["policy.model"]})["data.chat.template"]
    )
    raising = "{{ raise_exception('No system role') if messages[0].role == 'system' }}"
    assert "No system role" in str(problems(chat_job | {"data.chat.template": raising}))
    assert "include" in problems(chat_job | {"data.chat.template": "{% include 'x' %}"})["data.chat.template"]
    assert (
        "enable_think"
        in problems(chat_job | {"data.chat.arguments": {"enable_think": False}}, 0)["data.chat.arguments"]
    )
    assert (
        "treats as true"
        in problems(chat_job | {"data.chat.arguments.enable_thinking": "False"})["data.chat.arguments"]
    )


CONTROLLED = {
    "data.draw": {"control": ["[up]", "[down]", "[even]"]},
    "data.template": "{control} {prompt}",
    "rewards": [
        {"name": "up", "type": "length", "when": {"control": "[up]"}},
        {"name": "down", "type": "length", "weight": -1, "when": {"control": "[down]"}},
        {
            "name": "even",
            "type": "length",
            "target": 20,
            "input": "{raw_prompt}{response}",
            "when": {"control": "[even]"},
        },
    ],
}


def test_the_reward_follows_the_drawn_control_on_any_ranks(job, tmp_path):
    settings = job | CONTROLLED | {"steps": 2, "batch.prompts": 30}
    run = Run(tmp_path / "three").train(settings | {"devices.ranks": 3})
    samples = run.records("samples")
    for s in samples:
        control, raw, size = s["columns"]["control"], s["columns"]["raw_prompt"], len(s["response"])
        assert s["prompt"] == f"{control} {raw}"
        assert s["reward"] == {"[up]": size, "[down]": -size, "[even]": -abs(len(raw) + size - 20)}[control]
        assert [name for name, value in s["rewards"].items() if value is not None] == [control[1:-1]]
    assert min(Counter(s["columns"]["control"] for s in run.samples()).values()) > 10
    for step in (0, 2):
        assert [s["columns"]["control"] for s in run.samples(step, "eval")] == (
            ["[up]", "[down]", "[even]"] * 3
        )[:7]
    assert rescored(run, samples) == [s["reward"] for s in samples]
    one = Run(tmp_path / "one").train(settings | {"devices.ranks": 1})
    assert [(s["prompt"], s["response"]) for s in one.records("samples")] == [
        (s["prompt"], s["response"]) for s in samples
    ]


def test_a_cut_spares_the_templates_own_words(job, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": "0123456789é"}])
    settings = {
        "data": {"train": rows, "template": "Q:{prompt}?", "max_prompt_tokens": 8, "too_long": "cut"},
        "steps": 1,
    }
    assert Run(tmp_path / "run").train(job | settings).samples(1)[0]["prompt"] == "Q:789é?"


def test_a_cut_drops_earlier_exchanges_and_spares_control_and_system_prompt(chat_job, tmp_path):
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


def test_broken_tools_are_refused_and_a_word_is_a_mere_column(chat_job, tmp_path):
    rows = write_rows(
        tmp_path / "rows.jsonl", [{"prompt": "a", "tools": "hammer"}, {"prompt": "b", "tools": "[{"}]
    )
    assert (
        'line 2: the field "tools" is a string, not a JSON list'
        in problems(chat_job | {"data": {"train": rows}})["data.train"]
    )


def test_setups_that_teach_nothing_get_a_warning(job):
    uncovered = {"data.draw.control": ["[up]", "[down]", "[even]", "[odd]"]}
    assert '{"control":"[odd]"}' in problems(job | CONTROLLED | uncovered, 0)["rewards"]
    assert "never sees" in problems(job | CONTROLLED | {"data.template": "{prompt}"}, 0)["data.template"]
    assert "no response" in problems(job | {"rewards.1.input": "{prompt}"}, 0)["rewards[1].input"]
    unread = {"generation.second_pass": {"template": "{response}", "score": "first"}}
    assert "no reward reads it" in problems(job | unread, 0)["generation.second_pass.train"]
    assert "column's value" in problems(job | {"data.template": "{prompt} \\boxed{n}"}, 0)["data.template"]
    assert (
        "{n:.2f} is not filled" in problems(job | {"data.template": "{prompt} {n:.2f}"}, 0)["data.template"]
    )
    assert problems(job | CONTROLLED | {"data.eval": None}, 0) == {}


def test_template_mistakes_are_found_before_launch(job):
    assert (
        "line 1: The template has {contrl}"
        in problems(job | CONTROLLED | {"data.template": "{contrl}"})["data.template"]
    )
    assert "Jinja" in problems(job | {"data.template": "{{ prompt }}"})["data.template"]
    assert (
        "No prompt has"
        in problems(job | CONTROLLED | {"rewards.0.when": {"control": "up"}})["rewards[0].when"]
    )
    assert "{first_response}" in problems(job | {"rewards.1.input": "{first_response}"})["rewards[1].input"]
    assert "has no placeholder" in problems(job | {"rewards.1.input": "prompt"})["rewards[1].input"]
    assert 'has a column "n"' in problems(job | {"data.draw": {"n": [1]}})["data.train"]
    assert "cannot be drawn" in problems(job | {"data.draw": {"control": []}})["data.draw"]


def two_passes(job, score, train):
    return job | {
        "steps": 1,
        "batch": {"prompts": 5, "samples_per_prompt": 2, "mini": 10, "epochs": 1},
        "generation.second_pass": {
            "template": "{prompt}|{response}|",
            "max_new_tokens": 5,
            "score": score,
            "train": train,
        },
        "rewards": [
            {"name": "own", "type": "length"},
            {"name": "both", "type": "length", "input": "{first_response}{second_response}", "weight": 0},
        ],
        "algorithm": {"kl": {"coef": 0, "target": None}, "lambda": 1},
    }


@pytest.mark.parametrize(
    "score, train", [("second", "both"), ("second", "first"), ("both", "second"), ("first", "both")]
)
def test_two_passes_are_scored_and_trained_as_picked(job, tmp_path, score, train):
    run = Run(tmp_path).train(two_passes(job, score, train) | {"devices.ranks": 3})
    samples = run.samples(1)
    assert [s["pass"] for s in samples] == [0, 1] * 10
    learned = []
    for first, second in zip(samples[::2], samples[1::2], strict=True):
        assert second["id"] == first["id"] + "-2"
        assert (
            second["prompt"] == f"{first['prompt']}|{first['response']}|" == first["columns"]["second_prompt"]
        )
        assert (second["columns"]["first_response"], first["columns"]["second_response"]) == (
            first["response"],
            second["response"],
        )
        assert len(second["tokens"]["ids"]) <= 5
        for name, s, other in (("first", first, second), ("second", second, first)):
            is_scored = score in (name, "both")
            assert s["reward"] == (len(s["response"]) if is_scored else None)
            assert s["rewards"]["both"] == (
                len(first["response"] + second["response"]) if is_scored else None
            )
            assert (s["advantage"] is not None) == (train in (name, "both"))
            if s["advantage"] is not None:
                learned += [
                    (len((s if is_scored else other)["response"]), a) for a in s["tokens"]["advantage"]
                ]

    # With no KL price, λ 1 and values of 0, a token's advantage is its whitened reward.
    rewards = [reward for reward, _ in learned]
    mean = sum(rewards) / len(rewards)
    deviation = (sum((reward - mean) ** 2 for reward in rewards) / (len(rewards) - 1)) ** 0.5
    assert [a for _, a in learned] == pytest.approx(
        [(reward - mean) / deviation for reward in rewards], abs=1e-4
    )
    scored = [s for s in samples if s["reward"] is not None]
    assert rescored(run, scored) == [s["reward"] for s in scored]
    assert run.metrics(1)["reward/mean"] == pytest.approx(sum(s["reward"] for s in scored) / len(scored))


def test_two_passes_are_the_same_on_any_ranks(job, tmp_path):
    one, three = (
        Run(tmp_path / str(n)).train(two_passes(job, "second", "both") | {"devices.ranks": n}) for n in (1, 3)
    )
    assert [s["tokens"]["ids"] for s in one.records("samples")] == [
        s["tokens"]["ids"] for s in three.records("samples")
    ]
    assert relative_difference(three.tensors(1, "first_moment"), one.tensors(1, "first_moment")) < 1e-4


@pytest.mark.parametrize("follow_up", [False, True])
def test_a_chats_second_pass_replaces_or_follows_the_last_message(chat_job, tmp_path, follow_up):
    second_pass = {"template": "Is {response} right?", "follow_up": follow_up}
    first, second = Run(tmp_path).train(chat_job | {"generation.second_pass": second_pass}).samples(1)[:2]
    history = f"[u]Hi/[a]{first['response']}<|endoftext|>" if follow_up else ""
    assert second["prompt"] == f"<|endoftext|>[s]S/{history}[u]Is {first['response']} right?/[a]"


@pytest.mark.parametrize("preset", ["sentiment-control", "two-pass"])
def test_a_recipe_preset_runs_on_the_real_models(tmp_path, preset):
    settings = {"steps": 1, "batch": {"prompts": 4, "epochs": 1}, "data.eval": None, "devices.type": "cpu"}
    run = Run(tmp_path).train(settings, config=preset)
    scored = [s for s in run.samples(1) if s["reward"] is not None]
    assert len(scored) == 4
    assert rescored(run, scored) == pytest.approx([s["reward"] for s in scored], abs=1e-4)
