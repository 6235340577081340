"""A real run under each template, followed by TRL's trainer with only its sampling replaced."""

import runpy
from itertools import groupby
from pathlib import Path

import pytest
import trl
from programs import Run, write_rows
from tool_models import call_text, save_tool_model
from transformers import AutoModelForCausalLM
from trl_steps import follow, make_trainer

SOURCE = '''
def primes(below: int) -> list[tuple]:
    """Lists primes.

    Args:
        below: The limit.
    """
    return [(n, "prime") for n in (2, 3, 5) if n < below]


class Tally:
    def reset(self, start, **row):
        self.total = start
        return f" Start at {start}."

    async def share(self, a: int) -> float:
        """Adds a part of 6.

        Args:
            a: The divisor.
        """
        self.total += 6 / a
        return self.total

    def get_reward(self):
        return self.total / 4


def effort(completions, completion_ids, environments, **_):
    rows = [sum(len(m["content"]) for m in c if isinstance(m["content"], list)) for c in completions]
    return [n - len(ids) / 100 + e.total % 2 for n, ids, e in zip(rows, completion_ids, environments)]
'''
CALLS = [("share", {"a": 2}), ("share", {"a": 0}), ("missing", {"a": 1})]
ROWS = [{"prompt": [{"role": "user", "content": "Go."}], "start": start} for start in (1, 2)]
TURNS, BUDGET = 3, 600


def turn_texts(template):
    """What the policy may write. Each is one token, which encoding its parts would not give."""
    if template == "llama3_2":
        return [f'{{"name": "{name}", "parameters": {{"a": {a["a"]}}}}}' for name, a in CALLS] + ["Done."]
    if template == "qwen3_5_think":
        calls = [f"\n<function={n}>\n<parameter=a>\n{a['a']}\n</parameter>\n</function>\n" for n, a in CALLS]
        texts = [f"<tool_call>{call}</tool_call>" for call in calls] + ["Done."]
        return [f"Hm.\n</think>\n\n{text}" for text in texts]
    # Only this template shows a list as Reins does.
    listing = [("primes", {"below": 4})] if template == "qwen2_5" else []
    return [f"<tool_call>{call_text(call)}</tool_call>" for call in CALLS + listing] + ["Done."]


def replayed_sampling(samples):
    """Gives each episode its recorded turns, and checks the context that TRL has built for each."""
    episodes = []
    for tokens in (sample["tokens"] for sample in samples):
        context, turns = tokens["prompt_ids"], []
        for sampled, run in groupby(zip(tokens["ids"], tokens["mask"], strict=True), lambda pair: pair[1]):
            ids = [token for token, _ in run]
            turns += [(context, ids)] if sampled else []
            context = context + ids
        episodes.append(turns)

    def sample(contexts, *_, **__):
        turns = [turns.pop(0) for turns in episodes if turns]
        assert contexts == [context for context, _ in turns]
        return [ids for _, ids in turns], None, None

    return sample


@pytest.mark.slow
@pytest.mark.parametrize("template", ["qwen2_5", "qwen3", "qwen3_5_think", "llama3_2"])
def test_rewards_loss_and_gradient_equal_those_of_trls_tool_loop(template, tmp_path):
    end = "<|eot_id|>" if "llama" in template else "<|im_end|>"
    policy = save_tool_model(
        tmp_path / "policy", answers=turn_texts(template), again=0, at_once=1, positions=4096, end=end
    )
    text = (Path(trl.__file__).parent / "chat_templates" / f"{template}.jinja").read_text()
    (policy / "chat_template.jinja").write_text(text)
    file = tmp_path / "world.py"
    file.write_text(SOURCE)
    arguments = {"date_string": "today"} if "llama" in template else {}
    data = {"train": write_rows(tmp_path / "rows.jsonl", ROWS), "max_prompt_tokens": 3000, "shuffle": False}
    run = Run(tmp_path / "run").train(
        {
            "steps": 1,
            "policy": {"model": policy, "precision": "float32"},
            "data": data | {"chat": {"arguments": arguments}},
            "environment": {"file": file, "tools": ["primes"], "factory": "Tally", "max_turns": TURNS},
            "generation": {"max_new_tokens": BUDGET},
            "rewards": [{"name": "effort", "type": "python", "file": file, "function": "effort"}],
            "algorithm": {"name": "grpo"},
            "batch": {"prompts": 2, "samples_per_prompt": 3, "epochs": 2},
            # Logits near 30 leave rounding noise of 1e-6, which Adam would magnify with a smaller eps.
            "optimizer": {"lr": 3e-3, "eps": 1e-3, "max_grad_norm": None},
            "devices": {"type": "cpu", "ranks": 1, "threads": 1},
        }
    )
    samples, world = run.samples(), runpy.run_path(file)
    model = AutoModelForCausalLM.from_pretrained(policy)
    trainer = make_trainer(
        "GRPO",
        run,
        model,
        ROWS,
        reward_funcs=world["effort"],
        tools=[world["primes"]],
        environment_factory=world["Tally"],
        per_device_train_batch_size=6,
        num_generations=3,
        num_iterations=2,
        max_completion_length=BUDGET,
        max_tool_calling_iterations=TURNS - 1,
        chat_template_kwargs=arguments,
    )
    trainer.current_gradient_accumulation_steps = 1
    trainer._generate_single_turn = replayed_sampling(samples)
    inputs = trainer._generate_and_score_completions([dict(row) for row in ROWS for _ in range(3)])

    masks = zip(inputs["tool_mask"], inputs["completion_mask"].bool(), strict=True)
    assert [mask[kept].tolist() for mask, kept in masks] == [s["tokens"]["mask"] for s in samples]
    assert inputs["advantages"].tolist() == pytest.approx([s["advantage"] for s in samples], abs=1e-4)
    ours, theirs = run.metrics(1), trainer._metrics["train"]
    for name, other in (
        ("reward/effort", "rewards/effort/mean"),
        ("reward/environment", "rewards/Tally/mean"),
        ("tools/calls", "tools/call_frequency"),
        ("tools/failures", "tools/failure_frequency"),
    ):
        assert ours[name] == pytest.approx(theirs[other][0], abs=1e-5)
    assert 0 < ours["tools/failures"] < 1 and (ours["tools/calls/primes"] > 0 or template != "qwen2_5")
    follow(run, model, lambda step: (trainer._compute_loss(model, inputs) for _ in range(2)))
