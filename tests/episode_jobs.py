"""Small jobs in deterministic environments whose calls take a random time."""

import pytest
from programs import answers, relative_difference, write_rows
from tool_models import save_tool_model

SOURCE = '''
import asyncio, os, random, time


def dawdle():
    time.sleep(random.SystemRandom().uniform(0, 0.02))


def add(a: int, b: int) -> int:
    """Adds two numbers.

    Args:
        a: The first.
        b: The second.
    """
    dawdle()
    return a + b


class Tally:
    def reset(self, n=0, **row):
        dawdle()
        self.total = n
        return f" Start at {n}."

    async def add(self, a: int, b: int) -> int:
        """Adds two numbers to the total.

        Args:
            a: The first.
            b: The second.
        """
        await asyncio.sleep(random.SystemRandom().uniform(0, 0.02))
        self.total += a + b
        return self.total

    def get_reward(self):
        return self.total / 100


class AgentInstance:
    async def reset(self, states, **kwargs):
        self.turns = 0
        return {"observation": states["observation"]}

    async def step(self, states, **kwargs):
        dawdle()
        self.turns += 1
        reward = 1.0 if "42" in states["action_text"] else 0.25
        return {"rewards": reward, "environment_feedback": " Again:", "done": self.turns == 2}


def live_total(environments, **kwargs):
    return [float(environment.total) for environment in environments]
'''

KINDS = {"tools": {"tools": ["add"]}, "factory": {"factory": "Tally"}, "agent": {"agent": "AgentInstance"}}


def episode_job(folder, kind="tools", source=SOURCE, **model):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "world.py").write_text(source)
    rows = [{"prompt": [{"role": "user", "content": "Sum" + "!" * n}], "n": n} for n in range(5)]
    return {
        "steps": 2,
        "policy": {"model": save_tool_model(folder / "policy", **model), "precision": "float32"},
        "data": {"train": write_rows(folder / "rows.jsonl", rows), "max_prompt_tokens": 64},
        "environment": {"file": folder / "world.py", "max_turns": 4} | KINDS[kind],
        "generation": {"max_new_tokens": 70, "temperature": 1.1},
        "rewards": [{"name": "answer", "type": "regex", "pattern": "42"}],
        "algorithm": {"name": "grpo", "kl": {"coef": 0.1}},
        "batch": {"prompts": 2, "samples_per_prompt": 4, "mini": 5, "epochs": 1},
        "optimizer": {"lr": 1e-3, "eps": 1e-5},
        "devices": {"type": "cpu", "ranks": 1, "threads": 1},
    }


def assert_same_episodes(run, expected):
    for ours, theirs in zip(run.records("samples"), expected.records("samples"), strict=True):
        for field in ("id", "turns", "finish", "reward"):
            assert ours[field] == theirs[field]
        for field in ("prompt_ids", "ids", "mask"):
            assert ours["tokens"][field] == theirs["tokens"][field]
        for field in ("logprob", "ref_logprob"):
            assert ours["tokens"][field] == pytest.approx(theirs["tokens"][field], abs=1e-4)
    assert relative_difference(run.tensors(2, "first_moment"), expected.tensors(2, "first_moment")) < 1e-4


def assert_neutral_start(run):
    assert run.metrics(1)["kl/sequence"] == 0 != run.metrics(2)["kl/sequence"]
    assert all(run.metrics(step)["policy/first_ratio_error"] < 1e-3 for step in (1, 2))


def scores_of_records(run):
    """What `reins score` gives for each recorded episode."""
    lines = [
        s["columns"]
        | {field: s.get(field) for field in ("prompt", "response", "turns", "finish")}
        | {"environment_reward": s["rewards"].get("environment")}
        for s in run.samples()
    ]
    return [answer["reward"] for answer in answers("score", run.folder / "config.json", lines=lines)]
