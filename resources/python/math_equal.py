"""The comparison behind the `math` reward. Reins has extracted the answers already."""

from __future__ import annotations

import functools
import logging
import re
import sys
from typing import Any

# Reins starts Python with -B, and compiling SymPy at every start would take seconds.
sys.dont_write_bytecode = False

from math_verify import LatexExtractionConfig, parse, verify  # type: ignore[import-untyped]  # noqa: E402

SECONDS = 2
# A second number among the words after the first, as in 18 \text{ or 17}.
HEDGE = re.compile(r"\d.*\\(?:text|mbox|mathrm)\w* ?\{[^{}]*(?<![\^\d])\d")
# A word, a time, a date, or a number in another base.
NO_FORMULA = re.compile(r"(?!abc)(?=.*[aeiou])[A-Za-z]{3,}|\d+:\d\d|\d{4}-\d\d-\d\d|\d+_\{?\d+\}?")
logging.getLogger("math_verify").setLevel(logging.ERROR)


@functools.lru_cache(maxsize=4096)
def parsed(latex: str) -> Any:
    # As LaTeX alone: the reader of plain expressions would pick a number out of anything.
    return parse(f"${latex}$", [LatexExtractionConfig()], parsing_timeout=SECONDS)


def spelled(latex: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"\\[a-z]+", "", latex).lower())


def is_accident(right: str, given: str) -> bool:
    """Math-verify drops words after a number, multiplies a word's letters, and rounds to six decimals."""
    if (HEDGE.search(given) or NO_FORMULA.fullmatch(right)) and spelled(right) != spelled(given):
        return True
    try:
        ours, theirs = (abs(parsed(side)[0].evalf()) for side in (right, given))
        return bool(ours < 1e-3 and abs(ours - theirs) > max(ours / 100, 1e-100))
    except (AttributeError, TypeError):  # no number
        return False


@functools.lru_cache(maxsize=4096)
def equal(right: str, given: str) -> bool:
    return bool(verify(parsed(right), parsed(given), timeout_seconds=SECONDS)) and not is_accident(
        right, given
    )


def equals_any(solution_str: str, ground_truth: list[list[str]]) -> bool:
    return any(equal(right, given) for right, given in ground_truth)
