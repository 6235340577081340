"""A class that wraps an OpenEnv client, and a reward that reads it, in the manner of TRL's examples."""

import os

from openenv.core import GenericEnvClient


class Tally:
    def __init__(self):
        self.client = GenericEnvClient(base_url=os.environ["ADDER_URL"])

    def reset(self, **kwargs):
        self.reward = 0.0
        return f" The total is {self.client.reset().observation['total']}."

    def add(self, a: int, b: int) -> int:
        """Adds two numbers to the total.

        Args:
            a: The first.
            b: The second.
        """
        result = self.client.step({"amount": a + b})
        self.reward = result.reward
        return result.observation["total"]


def reward(environments, **kwargs):
    return [environment.reward for environment in environments]
