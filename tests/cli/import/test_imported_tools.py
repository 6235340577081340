"""`reins import` carries over tools, environments and agents."""

from imports import imported, refusal

DEFINITIONS = """
from trl import GRPOConfig, GRPOTrainer
from toolbox import search

def add(a: int, b: int) -> int: ...
class Game:
    def reset(self, **row): ...
class Quiz(Game): ...
BOTH = {"game": Game, "quiz": Quiz}
"""


def script(write, arguments, local=""):
    return write(
        "train.py",
        f"""{DEFINITIONS}
if __name__ == "__main__":
    {local or "pass"}
    config = GRPOConfig(max_tool_calling_iterations=3)
    GRPOTrainer(model="org/model", args=config, {arguments}).train()
""",
    )


def test_tools_and_a_factory_come_from_the_script_with_one_more_turn_than_iterations(write):
    file = script(write, "tools=[add, search], environment_factory=Quiz")
    config, notes = imported(file)
    assert config["environment"] == {
        "file": str(file),
        "factory": "Quiz",
        "tools": ["add", "search"],
        "max_turns": 4,
    }
    assert not {"tools", "environment_factory", "max_tool_calling_iterations"} & set(notes)
    assert imported(script(write, "environment_factory=BOTH"))[0]["environment"]["factory"] == "BOTH"


def test_what_exists_only_during_training_is_named_with_the_lines_that_create_it(write):
    config, notes = imported(script(write, "environment_factory=Local", "class Local: ..."))
    assert config["environment"]["factory"] == "Local"
    assert "statements at line 12." in notes["environment_factory"]
    config, _ = imported(script(write, "environment_factory=lambda: Game(), tools=[add, f]", "def f(): ..."))
    assert config["environment"]["factory"] == "environment_factory"
    assert config["environment"]["tools"] == ["tools"]


def test_a_factory_that_needs_the_callers_arguments_gets_a_note(write):
    main = "def main(url):\n    GRPOTrainer(model='org/model', environment_factory=lambda: Game(url))\n"
    config, notes = imported(write("train.py", DEFINITIONS + main))
    assert "environment" not in config
    assert "top level" in notes["environment_factory"]


def test_a_rollout_func_is_refused_by_name(write):
    assert "rollout_func" in refusal(script(write, "rollout_func=add"))


def test_verls_function_tools_are_carried_over(write):
    file = write(
        "tools.py",
        """
        from verl.tools.function_tool import function_tool
        @function_tool
        def add(a: int): ...
        @function_tool("lookup")
        async def search(query: str): ...
        def helper(): ...
        """,
    )
    multi_turn = {"function_tool_path": "tools.py", "max_assistant_turns": 5, "tool_config_path": "a.yaml"}
    job = write("verl.json", {"actor_rollout_ref": {"rollout": {"multi_turn": multi_turn}}})
    config, notes = imported(job)
    assert config["environment"] == {
        "file": str(file),
        "tools": ["add", "search"],
        "max_turns": 5,
        "max_result_characters": 256,
    }
    assert "Nothing but" in notes[""]
    assert "tool class" in notes["actor_rollout_ref.rollout.multi_turn.tool_config_path"]
    file.unlink()
    assert "tools.py was not found" in refusal(job)


def test_an_openrlhf_agent_is_carried_over(write):
    file = write("agent.py", "class Mine(AgentInstanceBase): ...")
    for job in ({"agent_func_path": "agent.py"}, {"train": {"agent_func_path": "agent.py"}}):
        assert imported(write("job.json", job))[0]["environment"] == {"file": str(file), "agent": "Mine"}
    write("agent.py", "")
    assert "no subclass of AgentInstanceBase" in refusal(write("job.json", job))
