"""Episodes of a random model with an agent, whose feedback gives them masked tokens."""

from small_models import END

AGENT = """
from pathlib import Path

with Path({imports!r}).open("a") as log:
    log.write("x")


class Prompter:
    async def reset(self, states, **_):
        self.turns = 0
        return {{"observation": states["observation"]}}

    async def step(self, states, **_):
        self.turns += 1
        done = self.turns == 3
        return {{
            "rewards": sum(map(str.isupper, states["action_text"])) / 4,
            "environment_feedback": {last_words!r} if done else {feedback!r},
            "done": done,
        }}
"""
STOP_TOKENS = {END, *range(5, END, 16)}
BUDGET = 48


def with_agent(folder, feedback=" Go on.", last_words=" Bye"):
    """Settings over the `job` fixture. The agent answers three turns, and logs its imports in `folder`."""
    code = AGENT.format(imports=str(folder / "imports"), feedback=feedback, last_words=last_words)
    (folder / "agent.py").write_text(code)
    return {
        "environment": {"file": str(folder / "agent.py"), "agent": "Prompter"},
        "generation.max_new_tokens": BUDGET,
        "data.eval": None,
    }


def expected_mask(ids, feedback=" Go on.", last_words=" Bye"):
    """From the ids alone: a stop token ends a turn, and each byte of the answer to it is a token."""
    mask, answers = [], iter([feedback, feedback, last_words])
    while len(mask) < len(ids):
        mask.append(1)
        if ids[len(mask) - 1] in STOP_TOKENS:
            mask += [0] * len(next(answers))
    return mask[: len(ids)]


def assert_masks_vary(samples):
    """Some episodes end in masked tokens, and some are truncated in a turn after a masked stretch."""
    masks = [sample["tokens"]["mask"] for sample in samples]
    assert masks == [expected_mask(sample["tokens"]["ids"]) for sample in samples]
    assert {mask[-1] for mask in masks if 0 in mask} == {0, 1}
