"""What the scripted episodes run in: an environment for both TRL and Reins, and an agent."""

import os
from typing import Optional


class Desk:
    def reset(self, note=None, **row):
        if note == "raise":
            raise KeyError("no such desk")
        if note == "exit":
            os._exit(1)
        self.total = 0
        if note == "prompt":
            return row["prompt"][0]["content"]
        return ",".join(row) if note == "keys" else note

    def add(self, a: int, b: int) -> int:
        """Adds two numbers.

        Args:
            a: The first.
            b: The second, which isn't "special" <here>: é.
        """
        self.total += a + b
        return a + b

    def divide(self, a: float, b: float) -> float:
        """Divides.

        Args:
            a: The dividend.
            b: The divisor.
        """
        if b == -1:
            os._exit(1)
        return a / b

    def show(self, text: str, items: Optional[list] = None, flag: bool = False, size: float = 0) -> str:  # noqa: UP045
        """Shows its arguments.

        Args:
            text: Any text.
            items: A list.
            flag: A switch.
            size: A number.
        """
        return text if (items, flag, size) == (None, False, 0) else repr((text, items, flag, size))

    def get_reward(self):
        return self.total


class Tutor:
    async def reset(self, states, **kwargs):
        return {"observation": f"Q: {states['observation']}"}

    async def step(self, states, **kwargs):
        action = states["action_text"]
        if action == "raise":
            raise ValueError("the tutor left")
        done = action == states["label"]
        feedback = f"<|im_end|>{len(states['observation_text'])}"
        return {"rewards": 1.0 if done else -0.25, "environment_feedback": feedback, "done": done}
