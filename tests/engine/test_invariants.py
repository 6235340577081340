"""The training invariants, through the real programs. The sixth is in test_failures.py."""

import numpy as np
import pytest
from programs import Run, answers, reins, relative_difference

pytestmark = pytest.mark.slow

RANKS = [1, 2, 3]

# Updates of 5, 5 and 4 samples, then all the state that a resume must carry.
STATEFUL = {
    "steps": 4,
    "batch.samples_per_prompt": 2,
    "batch.mini": 5,
    "batch.epochs": 2,
    "data.first_tokens": {"min": 1, "max": 9},
    "generation.random_limit_from": 4,
    "algorithm.score": {"scale": True, "center": True},
    "optimizer.schedule": "cosine",
    "optimizer.warmup_steps": 1,
}


@pytest.fixture(scope="module")
def uninterrupted(job, tmp_path_factory):
    return {
        n: Run(tmp_path_factory.mktemp("run")).train(job | STATEFUL | {"devices.ranks": n}) for n in RANKS
    }


def token_ids(run):
    return [(sample["id"], sample["row"], sample["tokens"]["ids"]) for sample in run.records("samples")]


def rewind(run, step):
    """As if the run had lost power before its later checkpoints were saved."""
    for later in range(step + 1, 5):
        run.checkpoint(later).rename(run.folder / f"lost-{later}")
    (run.folder / "status.json").write_text("")


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("sampling", [{"temperature": 0.5}, {"temperature": 1.4, "top_k": 9, "top_p": 0.8}])
def test_the_start_is_neutral(job, tmp_path, ranks, sampling):
    settings = {"steps": 3, "devices.ranks": ranks, "generation": sampling | {"max_new_tokens": 40}}
    run = Run(tmp_path).train(job | settings)
    assert run.metrics(0)["eval/kl/sequence"] == 0
    assert run.metrics(1)["kl/sequence"] == 0
    assert run.metrics(3)["kl/sequence"] != 0
    assert all(run.metrics(step)["policy/first_ratio_error"] < 1e-3 for step in (1, 2, 3))


@pytest.mark.parametrize("ranks", RANKS)
def test_padding_changes_nothing(job, uninterrupted, tmp_path, ranks):
    alone = Run(tmp_path).train(job | STATEFUL | {"devices.ranks": ranks, "batch.micro": 1})
    assert token_ids(alone) == token_ids(uninterrupted[ranks])
    for single, batched in zip(
        alone.records("samples"), uninterrupted[ranks].records("samples"), strict=True
    ):
        assert single["reward"] == pytest.approx(batched["reward"], abs=1e-4)
        for field in ("logprob", "ref_logprob", "value"):
            assert single["tokens"][field] == pytest.approx(batched["tokens"][field], abs=1e-4)


@pytest.mark.parametrize("prompts", [7, 2], ids=["uneven", "idle rank"])
def test_the_split_changes_neither_samples_nor_gradient(job, tmp_path, prompts):
    def train(ranks, micro):
        # After one update with no clipping, Adam's first moment is a tenth of the gradient.
        settings = {
            "steps": 1,
            "batch.prompts": prompts,
            "batch.mini": prompts,
            "optimizer.max_grad_norm": None,
        }
        return Run(tmp_path / f"{ranks}-{micro}").train(
            job | settings | {"devices.ranks": ranks, "batch.micro": micro}
        )

    baseline = train(1, "auto")
    for split in (train(1, 3), train(2, 1), train(3, "auto"), train(3, 2)):
        assert token_ids(split) == token_ids(baseline)
        assert (
            relative_difference(split.tensors(1, "first_moment"), baseline.tensors(1, "first_moment")) < 1e-4
        )
        assert split.untimed_metrics()[1] == pytest.approx(baseline.untimed_metrics()[1], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_whole_run_is_the_same_on_any_ranks(uninterrupted, ranks):
    assert token_ids(uninterrupted[ranks]) == token_ids(uninterrupted[1])
    assert {sample["rank"] for sample in uninterrupted[ranks].samples()} == set(range(ranks))
    assert (
        relative_difference(
            uninterrupted[ranks].tensors(4, "first_moment"), uninterrupted[1].tensors(4, "first_moment")
        )
        < 1e-4
    )


def test_one_prompt_gives_different_samples_and_a_seed_different_runs(job, uninterrupted, tmp_path):
    responses = [tuple(sample["tokens"]["ids"]) for sample in uninterrupted[2].samples(1)]
    assert len(set(responses)) > 0.8 * len(responses)
    other = Run(tmp_path).train(job | STATEFUL | {"seed": 1})
    assert not set(responses) >= {tuple(sample["tokens"]["ids"]) for sample in other.samples(1)}


@pytest.mark.parametrize(
    "ranks, precision", [(1, "float32"), (2, "float32"), (3, "float32"), (2, "bfloat16")]
)
def test_resuming_changes_nothing_bit_for_bit(job, tmp_path, ranks, precision):
    settings = job | STATEFUL | {"devices.ranks": ranks, "policy.precision": precision, "batch.prompts": 5}
    run = Run(tmp_path).train(settings)
    groups = ("weights", "first_moment", "second_moment")
    metrics, samples, state = run.untimed_metrics(), run.records("samples"), run.state(4)
    tensors = [run.tensors(4, group) for group in groups]

    rewind(run, 2)
    run.resume()
    assert (run.untimed_metrics(), run.records("samples"), run.state(4)) == (metrics, samples, state)
    for group, expected in zip(groups, tensors, strict=True):
        np.testing.assert_equal(run.tensors(4, group), expected)
    overtaken = Run(run.folder / "overtaken" / "1")
    assert [record["step"] for record in overtaken.records("metrics")] == [3, 4]
    assert overtaken.records("samples") == [sample for sample in samples if sample["step"] > 2]


@pytest.mark.parametrize("before, after", [(2, 3), (3, 1)])
def test_resuming_on_other_ranks_changes_nothing(job, uninterrupted, tmp_path, before, after):
    run = Run(tmp_path).train(job | STATEFUL | {"devices.ranks": before})
    rewind(run, 2)
    run.resume({"devices.ranks": after})
    assert len(run.status()["ranks"]) == after
    assert token_ids(run) == token_ids(uninterrupted[1])
    assert (
        relative_difference(run.tensors(4, "first_moment"), uninterrupted[1].tensors(4, "first_moment"))
        < 1e-4
    )


def test_a_paused_stopped_and_resumed_run_equals_the_uninterrupted_one(live, tmp_path):
    run = live()
    reins("pause", run.folder)
    run.resume()
    reins("stop", run.folder)
    steps = run.status()["step"] + 2
    run.resume({"steps": steps})
    baseline = Run(tmp_path / "whole").train({"steps": steps, "eval.every": 0})
    assert run.untimed_metrics() == baseline.untimed_metrics()
    np.testing.assert_equal(run.tensors(steps, "weights"), baseline.tensors(steps, "weights"))


@pytest.mark.parametrize("ranks", RANKS)
def test_the_recorded_reward_is_that_of_the_recorded_text(uninterrupted, ranks):
    samples = uninterrupted[ranks].records("samples")
    lines = [{"prompt": s["prompt"], "response": s["response"]} | s["columns"] for s in samples]
    for sample, scored in zip(
        samples, answers("score", uninterrupted[ranks].folder / "config.json", lines=lines), strict=True
    ):
        assert sample["rewards"] == pytest.approx(scored["rewards"], abs=1e-4)
        assert sample["reward"] == pytest.approx(scored["reward"], abs=1e-4)
        assert sample["reward"] == pytest.approx(
            sample["rewards"]["judge"] + 0.25 * sample["rewards"]["letters"]
        )
