"""Whole scripts in the forms that TRL's manual teaches, and OpenRLHF's agents, are imported and trained."""

import pytest
from imports import imported
from programs import Run, write_config, write_rows
from tool_models import save_tool_model

pytestmark = pytest.mark.slow

DEFINITIONS = '''
import random
from trl import GRPOConfig, GRPOTrainer

def add(a: int, b: int) -> list[tuple]:
    """Adds.

    Args:
        a: One.
        b: Two.
    """
    return [("sum", a + b)]

class Bank:
    def reset(self, **kwargs) -> str:
        self.total, self.goal = 0, random.choice([3, 42])
        return f"Reach {self.goal}."

    def add(self, a: int, b: int) -> int:
        """Deposits.

        Args:
            a: One.
            b: Two.
        """
        self.total += a + b
        return self.total

    async def get_reward(self) -> float:
        return float(self.total == self.goal)

class Mute:
    def reset(self) -> str:
        return "Hush."

def found(completions, **kwargs):
    return [sum(row[1] for row in messages[1]["content"]) for messages in completions]

def banked(environments, **kwargs):
    return [env.total if isinstance(env, Bank) else -1 for env in environments]
'''


@pytest.fixture
def train(tmp_path):
    def trained(job, rows=None):
        settings = {
            "steps": 1,
            "policy": {"model": save_tool_model(tmp_path / "policy", again=0)},
            "algorithm.name": "grpo",
            "generation.max_new_tokens": 64,
            "batch": {"prompts": 2, "samples_per_prompt": 4},
            "devices": {"type": "cpu", "ranks": 1, "threads": 1},
        } | ({"data.train": write_rows(tmp_path / "rows.jsonl", rows)} if rows else {})
        config = write_config(tmp_path / "imported.json", imported(job, settings=settings)[0])
        run = Run(tmp_path / "run").train({}, config=config)
        assert len(run.samples()) == 8
        return run.samples()

    return trained


def script(write, arguments):
    write("trl.py", "raise SystemExit('Only the training needs TRL.')")
    training = f"trainer = GRPOTrainer(model='org/model', args=GRPOConfig(), {arguments})\ntrainer.train()\n"
    return write("train.py", DEFINITIONS + training)


def first_sum(sample):
    return sum(sample["turns"][0]["tool_calls"][0]["function"]["arguments"].values())


def test_a_tool_whose_list_a_reward_reads(write, train):
    job = script(write, "tools=[add], reward_funcs=found, environment_factory=None")
    for sample in train(job, [{"prompt": [{"role": "user", "content": "Sum"}]}] * 2):
        assert sample["reward"] == first_sum(sample)
        assert f"[('sum', {first_sum(sample)})]" in sample["response"]


def test_an_environment_that_owns_the_data_and_the_reward(write, train):
    for sample in train(script(write, "environment_factory=Bank")):
        assert sample["reward"] == (f"Reach {first_sum(sample)}." in sample["prompt"])


def test_environments_that_rows_choose_from_a_dict(write, train):
    job = script(write, "environment_factory={'bank': Bank, 'mute': Mute}, reward_funcs=banked")
    for sample in train(job, [{"environment": "bank"}, {"environment": "mute"}]):
        is_bank = sample["columns"]["environment"] == "bank"
        assert sample["rewards"]["banked"] == (first_sum(sample) if is_bank else -1)
        assert ("add;" in sample["prompt"]) == is_bank != ("Hush." in sample["prompt"])


def test_a_training_library_is_imported_if_the_environment_uses_it(write, train):
    write("peft.py", "early = 'Early'")
    write("datasets.py", "late = 'Late'")
    source = """
from datasets import late
from peft import early

def start(): return early
def main():
    class Greeter(Bank):
        def reset(self, **kwargs): return super().reset() + start() + late
    GRPOTrainer(model="org/model", args=GRPOConfig(), environment_factory=Greeter).train()

if __name__ == "__main__":
    main()
"""
    script(write, "")
    assert all("EarlyLate" in sample["prompt"] for sample in train(write("train.py", DEFINITIONS + source)))


AGENTS = """
from openrlhf.utils.agent import AgentInstanceBase, MultiTurnAgentExecutor
from openrlhf.utils.logging_utils import init_logger

class Base(AgentInstanceBase):
    async def step(self, states, **kwargs):
        init_logger(__name__).info("A step.")
        return {"rewards": self.prize, "environment_feedback": "", "done": True}

class Generous(Base):
    async def __init__(self, *args, **kwargs):
        self.prize = 7

class AgentExecutor(MultiTurnAgentExecutor):
    def __init__(self):
        super().__init__(Generous)
"""


def test_the_agent_that_an_executor_names(write, train):
    write("agents.py", AGENTS)
    samples = train(write("job.json", {"agent_func_path": "agents.py"}), [{"prompt": "Sum"}] * 2)
    assert {sample["reward"] for sample in samples} == {7}
