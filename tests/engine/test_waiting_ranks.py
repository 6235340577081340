"""A rank whose episodes all wait for tools does not stop the ranks that need its shards."""

from programs import Run, write_rows
from tool_models import save_tool_model

RELAY = '''import pathlib, time

class Relay:
    def reset(self, role, flag, **row):
        self.role, self.flag, self.calls = role, pathlib.Path(flag), 0

    def add(self, a: int, b: int) -> int:
        """Adds two numbers.

        Args:
            a: The first.
            b: The second.
        """
        self.calls += 1
        if self.role == "signals" and self.calls == 3:
            self.flag.touch()
        while self.role == "waits" and not self.flag.exists():
            time.sleep(0.01)
        return a + b

    def get_reward(self):
        return self.calls
'''


def test_a_sharded_rank_serves_its_shards_while_it_waits_for_a_tool(tmp_path):
    (tmp_path / "relay.py").write_text(RELAY)
    rows = [
        {"prompt": [{"role": "user", "content": "Add."}], "role": role, "flag": str(tmp_path / "flag")}
        for role in ("waits", "signals")
    ]
    run = Run(tmp_path / "run").train(
        {
            "steps": 1,
            "policy.model": save_tool_model(tmp_path / "model", again=1),
            "data": {"train": write_rows(tmp_path / "rows.jsonl", rows)},
            "environment": {"file": tmp_path / "relay.py", "factory": "Relay", "max_turns": 4},
            "generation.max_new_tokens": 200,
            "rewards": [],
            "algorithm": {"name": "grpo"},
            "batch": {"prompts": 2, "samples_per_prompt": 2},
            "devices": {"type": "cpu", "ranks": 2, "sharding": "full", "gather": "layer"},
        }
    )
    samples = run.samples(1)
    assert len({(sample["columns"]["role"], sample["rank"]) for sample in samples}) == 2
    assert {sample["rank"] for sample in samples} == {0, 1}
    assert [(sample["finish"], sample["reward"]) for sample in samples] == [("max_turns", 3)] * 4
