"""An OpenRLHF agent. It ends when the policy says the label, or after three turns."""

from openrlhf.utils.agent import AgentInstanceBase, MultiTurnAgentExecutor


class AgentInstance(AgentInstanceBase):
    def __init__(self, *args, **kwargs):
        self.turns = 0

    async def reset(self, states, **kwargs):
        return {"observation": states["observation"]}

    async def step(self, states, **kwargs):
        self.turns += 1
        right = str(states["label"]) in states["action_text"]
        return {
            "rewards": 1.0 if right else -0.25,
            "environment_feedback": "\nRight.\n" if right else "\nTry again.\n",
            "done": right or self.turns == 3,
            "extra_logs": {"turns": self.turns},
        }


class AgentExecutor(MultiTurnAgentExecutor):
    def __init__(self):
        super().__init__(AgentInstance)
