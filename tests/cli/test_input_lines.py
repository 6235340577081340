"""Commands that read JSON lines name the line that they reject."""

import json

import pytest
from programs import reins


@pytest.mark.parametrize(
    "command, line, cause",
    [
        ("tokenize", {"txt": "a"}, '"text" is missing'),
        ("logprobs", {"ids": [1, 257]}, "from 0 to 256"),
        ("logprobs", {"text": "a" * 1025}, "1025 tokens"),
    ],
)
def test_a_bad_input_line_is_named(command, line, cause):
    done = reins(command, "--model", "builtin:tiny", lines=[{"text": "ok"}, line], expect=2)
    assert "input line 2" in done.stderr and cause in done.stderr
    assert json.loads(done.stdout)["ids"] == [111, 107]
