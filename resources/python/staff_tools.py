"""The tools and the reward of the `tool-grpo` preset, written as for TRL."""

from __future__ import annotations

from hashlib import sha256


def _record(field: str, name: str) -> int:
    """A made-up number of three digits, which no model can know without asking."""
    return 100 + int(sha256(f"{field} {name}".encode()).hexdigest(), 16) % 900


def room(name: str) -> int:
    """Looks up the number of a person's office.

    Args:
        name: The person's first name.
    """
    return _record("room", name)


def phone(name: str) -> int:
    """Looks up a person's telephone extension.

    Args:
        name: The person's first name.
    """
    return _record("phone", name)


def pay(name: str) -> int:
    """Looks up a person's daily pay.

    Args:
        name: The person's first name.
    """
    return _record("pay", name)


def car(name: str) -> int:
    """Looks up the number of a person's company car.

    Args:
        name: The person's first name.
    """
    return _record("car", name)


def correct(completions: list[list[dict[str, str]]], answer: list[str]) -> list[float]:
    """1 if the policy's last message is exactly the answer."""
    return [
        float(messages[-1]["role"] == "assistant" and messages[-1].get("content") == expected)
        for messages, expected in zip(completions, answer)
    ]
