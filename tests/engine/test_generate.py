"""`reins generate`: a checkpoint and the reference answer typed prompts as the run's own ranks did."""

import json
from pathlib import Path
from typing import Any

import pytest
from chats import user
from programs import Run, answers, reins

pytestmark = pytest.mark.slow

GREEDY = {
    "steps": 2,
    "devices.ranks": 1,
    "devices.threads": 1,
    "batch.prompts": 4,
    "generation.top_k": 1,
    # Greedy responses may all be alike, so the prompts must make the rewards differ.
    "rewards.0.input": "prompt+response",
    "generation.max_new_tokens": 6,
    "optimizer.lr": 0.03,
    "checkpoint.every": 1,
    "eval.every": 1,
}
RECIPE = {
    "policy.lora": {"rank": 2},
    "data.draw": {"mood": ["up", "down"]},
    "data.template": "{mood}: {prompt}",
    "generation.second_pass": {"template": "{prompt}{response} So"},
}


@pytest.mark.parametrize("settings", [{}, RECIPE], ids=["whole", "lora-template-two-passes"])
def test_it_repeats_the_runs_own_evaluations(tmp_path: Path, settings: dict[str, Any]) -> None:
    run = Run(tmp_path / "run").train(GREEDY | settings)
    passes = 2 if settings else 1
    before, after = (run.samples(step, "eval")[passes : 2 * passes] for step in (0, 1))
    columns = after[0]["columns"]
    row = (
        {"prompt": columns["raw_prompt"], "mood": columns["mood"]}
        if settings
        else {"prompt": after[0]["prompt"]}
    )
    (answer,) = answers("generate", run.folder, "--step", 1, lines=[row])

    assert answer["step"] == 1
    assert abs(after[0]["kl"]) > 0.01
    for speaker, records, field in (("policy", after, "logprob"), ("reference", before, "ref_logprob")):
        output = [answer[speaker], answer[speaker].get("second_pass")][:passes]
        for ours, record in zip(output, records, strict=True):
            assert [ours[key] for key in ("prompt", "response", "finish")] == [
                record[key] for key in ("prompt", "response", "finish")
            ]
            assert ours["tokens"][field] == pytest.approx(record["tokens"][field], abs=1e-3)
            assert len(ours["token_texts"]) == len(ours["tokens"]["ids"])
    assert answer["policy"]["kl"] == pytest.approx(after[0]["kl"], abs=1e-3)


def test_it_works_on_a_live_run_and_refuses_bad_input(live: Any) -> None:
    run = live(**{"devices.ranks": 1, "devices.threads": 1, "batch.prompts": 4})
    assert "has no checkpoint" in reins("generate", run.folder, expect=2).stderr
    reins("checkpoint", run.folder)
    step = run.wait_for(lambda status: status["checkpoint_step"])["checkpoint_step"]
    assert (
        "policy.model: This setting cannot"
        in reins("generate", run.folder, "--set", "policy.model=x", expect=2).stderr
    )

    chat = {"messages": [{"role": "user", "content": "Hi"}]}
    done = reins("generate", run.folder, lines=[chat, chat, {"prompt": "x" * 2000}], expect=2)
    first, second = (json.loads(line) for line in done.stdout.split("\n")[:-1])
    assert (first["step"], first["policy"]["prompt"]) == (step, "Instruction:\nHi\n\nResponse:\n")
    assert first["reference"]["tokens"]["ids"] != second["reference"]["tokens"]["ids"]
    assert "input line 3: The prompt has more than the 512 tokens" in done.stderr
    assert run.status()["state"] == "running"


def test_a_request_sets_its_own_sampling_and_continues_plain_text(tmp_path):
    run = Run(tmp_path / "run").train(
        GREEDY | {"steps": 1, "generation.top_k": 0, "data.template": "Q {prompt}"}
    )
    params = {"temperature": 0, "max_new_tokens": 9}
    turns = [{"response": " one", "message": " {two}"}]
    greedy, warm, continued = answers(
        "generate",
        run.folder,
        lines=[
            {"prompt": "a", "sampling_params": params},
            {"prompt": "a", "sampling_params": {"temperature": 3}},
            {"prompt": "a", "follow_ups": turns},
        ],
    )
    as_settings = ("--set", "generation.top_k=1", "--set", "generation.max_new_tokens=9")
    assert answers("generate", run.folder, *as_settings, lines=[{"prompt": "a"}]) == [greedy]
    as_setting = ("--set", "generation.temperature=3")
    assert answers("generate", run.folder, *as_setting, lines=[{"prompt": "a"}] * 2)[1] == warm
    assert continued["policy"]["prompt"] == "Q a one {two}"
    for request, message in (
        ({"sampling_params": {"temperature": -1}}, "sampling_params.temperature"),
        ({"follow_ups": [{"response": "x" * 5000, "message": ""}]}, "fills the model's context"),
    ):
        assert message in reins("generate", run.folder, lines=[{"prompt": "a"} | request], expect=2).stderr


def test_follow_ups_get_the_prompt_that_transformers_makes(chat_job, tmp_path):
    from transformers import AutoTokenizer

    run = Run(tmp_path / "run").train(chat_job | {"devices.ranks": 1, "devices.threads": 1})
    turns = [{"response": " one {x}\n", "message": "{prompt}"}, {"response": "", "message": "three"}]
    messages = [{"role": "system", "content": "S"}, user("Hi")]
    for turn in turns:
        messages += [{"role": "assistant", "content": turn["response"]}, user(turn["message"])]
    tokenizer = AutoTokenizer.from_pretrained(chat_job["policy.model"])
    expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    requests = [{"prompt": prompt, "follow_ups": turns} for prompt in ("Hi", messages[:2])]
    found = answers("generate", run.folder, lines=requests)
    assert [answer["policy"]["tokens"]["prompt_ids"] for answer in found] == [expected] * 2
