"""Compares answers for the `math` reward. Reins has already extracted them from the responses."""

from __future__ import annotations

import functools
import logging
import re
import sys
from typing import Any

# Reins starts Python with -B, and compiling SymPy at every start would take seconds.
sys.dont_write_bytecode = False

from math_verify import LatexExtractionConfig, parse, verify  # type: ignore[import-untyped]  # noqa: E402

TIMEOUT_SECONDS = 2
# A second number among the words after the first, as in 18 \text{ or 17}.
HEDGE = re.compile(r"\d.*\\(?:text|mbox|mathrm)\w* ?\{[^{}]*(?<![\^\d])\d")
# A word, a time, a date, or a number in another base.
NO_FORMULA = re.compile(r"(?!abc)(?=.*[aeiou])[A-Za-z]{3,}|\d+:\d\d|\d{4}-\d\d-\d\d|\d+_\{?\d+\}?")
logging.getLogger("math_verify").setLevel(logging.ERROR)


@functools.lru_cache(maxsize=4096)
def parsed(latex: str) -> Any:
    # LaTeX only: the plain-expression parser would extract a number from any text.
    return parse(f"${latex}$", [LatexExtractionConfig()], parsing_timeout=TIMEOUT_SECONDS)


def words_and_numbers(latex: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"\\[a-z]+", "", latex).lower())


def is_false_match(expected: str, predicted: str) -> bool:
    """Math-verify drops words after a number, multiplies a word's letters, and rounds to six decimals."""
    if (HEDGE.search(predicted) or NO_FORMULA.fullmatch(expected)) and words_and_numbers(
        expected
    ) != words_and_numbers(predicted):
        return True
    try:
        expected_size, predicted_size = (abs(parsed(side)[0].evalf()) for side in (expected, predicted))
        return bool(
            expected_size < 1e-3 and abs(expected_size - predicted_size) > max(expected_size / 100, 1e-100)
        )
    except (AttributeError, TypeError):  # not a number
        return False


@functools.lru_cache(maxsize=4096)
def equal(expected: str, predicted: str) -> bool:
    return bool(
        verify(parsed(expected), parsed(predicted), timeout_seconds=TIMEOUT_SECONDS)
    ) and not is_false_match(expected, predicted)


def equals_any(solution_str: str, ground_truth: list[list[str]]) -> bool:
    return any(equal(expected, predicted) for expected, predicted in ground_truth)
