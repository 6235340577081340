"""The comparison behind the `math` reward. Reins has extracted the answers already."""

from __future__ import annotations

import functools
import logging
import sys
from typing import Any

# Reins starts Python with -B, and compiling SymPy at every start would take seconds.
sys.dont_write_bytecode = False

from math_verify import LatexExtractionConfig, parse, verify  # noqa: E402

SECONDS = 2
logging.getLogger("math_verify").setLevel(logging.ERROR)


@functools.lru_cache(maxsize=4096)
def parsed(latex: str) -> Any:
    # As LaTeX alone: the reader of plain expressions would pick a number out of anything.
    return parse(f"${latex}$", [LatexExtractionConfig()], parsing_timeout=SECONDS)


@functools.lru_cache(maxsize=4096)
def equal(right: str, given: str) -> bool:
    return bool(verify(parsed(right), parsed(given), timeout_seconds=SECONDS))


def equals_any(solution_str: str, ground_truth: list[list[str]]) -> bool:
    return any(equal(right, given) for right, given in ground_truth)
