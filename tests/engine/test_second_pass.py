"""generation.second_pass: a second response that follows from the first."""

import pytest
from programs import Run, relative_difference

pytestmark = pytest.mark.slow


def two_passes(job, score, train):
    return job | {
        "steps": 1,
        "batch": {"prompts": 5, "samples_per_prompt": 2, "mini": 10, "epochs": 1},
        "generation.second_pass": {
            "template": "{prompt}|{response}|",
            "max_new_tokens": 5,
            "score": score,
            "train": train,
        },
        "rewards": [
            {"name": "own", "type": "length"},
            {"name": "both", "type": "length", "input": "{first_response}{second_response}", "weight": 0},
        ],
        "algorithm": {"kl": {"coef": 0, "target": None}, "lambda": 1},
    }


@pytest.mark.parametrize(
    "score, train", [("second", "both"), ("second", "first"), ("both", "second"), ("first", "both")]
)
def test_two_passes_are_scored_and_trained_as_picked(job, tmp_path, score, train):
    run = Run(tmp_path).train(two_passes(job, score, train) | {"devices.ranks": 3})
    samples = run.samples(1)
    assert [s["pass"] for s in samples] == [0, 1] * 10
    learned = []
    for first, second in zip(samples[::2], samples[1::2], strict=True):
        assert second["id"] == first["id"] + "-2"
        assert (
            second["prompt"] == f"{first['prompt']}|{first['response']}|" == first["columns"]["second_prompt"]
        )
        assert (second["columns"]["first_response"], first["columns"]["second_response"]) == (
            first["response"],
            second["response"],
        )
        assert len(second["tokens"]["ids"]) <= 5
        for name, s, other in (("first", first, second), ("second", second, first)):
            is_scored = score in (name, "both")
            assert s["reward"] == (len(s["response"]) if is_scored else None)
            assert s["rewards"]["both"] == (
                len(first["response"] + second["response"]) if is_scored else None
            )
            assert (s["advantage"] is not None) == (train in (name, "both"))
            if s["advantage"] is not None:
                learned += [
                    (len((s if is_scored else other)["response"]), a) for a in s["tokens"]["advantage"]
                ]

    # With no KL penalty, λ 1 and values of 0, a token's advantage is its whitened reward.
    rewards = [reward for reward, _ in learned]
    mean = sum(rewards) / len(rewards)
    deviation = (sum((reward - mean) ** 2 for reward in rewards) / (len(rewards) - 1)) ** 0.5
    assert [a for _, a in learned] == pytest.approx(
        [(reward - mean) / deviation for reward in rewards], abs=1e-4
    )
    scored = [s for s in samples if s["reward"] is not None]
    assert run.rescore(scored) == [s["reward"] for s in scored]
    assert run.metrics(1)["reward/mean"] == pytest.approx(sum(s["reward"] for s in scored) / len(scored))


def test_two_passes_are_the_same_on_any_ranks(job, tmp_path):
    one, three = (
        Run(tmp_path / str(n)).train(two_passes(job, "second", "both") | {"devices.ranks": n}) for n in (1, 3)
    )
    assert [s["tokens"]["ids"] for s in one.records("samples")] == [
        s["tokens"]["ids"] for s in three.records("samples")
    ]
    assert relative_difference(three.tensors(1, "first_moment"), one.tensors(1, "first_moment")) < 1e-4


@pytest.mark.parametrize("follow_up", [False, True])
def test_a_chats_second_pass_replaces_or_follows_the_last_message(chat_job, tmp_path, follow_up):
    second_pass = {"template": "Is {response} right?", "follow_up": follow_up}
    first, second = Run(tmp_path).train(chat_job | {"generation.second_pass": second_pass}).samples(1)[:2]
    history = f"[u]Hi/[a]{first['response']}<|endoftext|>" if follow_up else ""
    assert second["prompt"] == f"<|endoftext|>[s]S/{history}[u]Is {first['response']} right?/[a]"
