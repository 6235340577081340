"""An OpenEnv server that adds up numbers. Arguments: a listening socket's descriptor, and the sessions."""

import socket
import sys

import uvicorn
from openenv.core.env_server import create_app
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import Action, Observation, State


class Addition(Action):
    amount: int


class Total(Observation):
    total: int


class Adder(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed=None, episode_id=None, **kwargs):
        self.total = 0
        return Total(total=0)

    def step(self, action, timeout_s=None, **kwargs):
        self.total += action.amount
        return Total(total=self.total, reward=self.total / 100)

    @property
    def state(self):
        return State()


if __name__ == "__main__":
    app = create_app(Adder, Addition, Total, max_concurrent_envs=int(sys.argv[2]))
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([socket.socket(fileno=int(sys.argv[1]))])
