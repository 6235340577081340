"""Stateless tools, as TRL's `tools` takes them."""

import asyncio


def add(a: int, b: int) -> int:
    """Adds two integers.

    Args:
        a: The first integer.
        b: The second integer.

    Returns:
        Their sum.
    """
    return a + b


def multiply(a: int, b: int) -> int:
    """Multiplies two integers.

    Args:
        a: The first integer.
        b: The second integer.
    """
    return a * b


def divide(a: float, b: float) -> float:
    """Divides one number by another.

    Args:
        a: The dividend.
        b: The divisor.
    """
    return a / b


async def slow_add(a: int, b: int) -> int:
    """Adds two integers after a moment.

    Args:
        a: The first integer.
        b: The second integer.
    """
    await asyncio.sleep(0.01)
    return a + b
