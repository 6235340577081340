"""An environment whose tools and reward are async, and whose reset() gives the prompt."""

import asyncio


class Store:
    def reset(self, **row):
        self.values = {}
        return "Store a value."

    async def put(self, key: str, value: str) -> str:
        """Stores a value.

        Args:
            key: Its name.
            value: The text to store.
        """
        await asyncio.sleep(0)
        self.values[key] = value
        return "stored"

    async def get(self, key: str) -> str:
        """Reads a value.

        Args:
            key: Its name.
        """
        return self.values[key]

    async def get_reward(self):
        return len(self.values)
