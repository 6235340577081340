"""The reward of the `spike` preset, written as for TRL."""

from __future__ import annotations

from string import ascii_lowercase


def letters(completions: list[str], points: list[float]) -> list[float]:
    """The fraction of lower-case letters in each response, times its row's points."""
    return [
        row_points * sum(c in ascii_lowercase for c in text) / max(len(text), 1)
        for text, row_points in zip(completions, points)
    ]
