"""Real runs against an independent PyTorch calculation."""

import pytest
from masked_episodes import assert_masks_vary, with_agent
from programs import Run
from reference_ppo import assert_run_follows_reference
from references import sampled

# A key's bias has a gradient of rounding noise, which Adam's default epsilon would turn into whole steps.
STEADY = {"optimizer.eps": 1e-5}

EVERY_OPTION = {
    "steps": 3,
    "batch.epochs": 3,
    "batch.micro": 2,
    "optimizer": {"lr": 3e-3, "weight_decay": 0.1, "max_grad_norm": 0.5, "beta1": 0.8, "beta2": 0.95},
    "algorithm": {
        "kl": {"coef": 0.3, "target": 0.5, "horizon": 20},
        "clip": 0.1,
        "dual_clip": 1.2,
        "value_clip": 0.02,
        "value_weight": 0.7,
        "gamma": 0.9,
        "lambda": 0.8,
        "score": {"scale": True, "center": True, "clip": 1.2},
        "missing_end_penalty": 1.5,
    },
}


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_one_update_matches_pytorch(job, tmp_path, ranks):
    assert_run_follows_reference(Run(tmp_path).train(job | STEADY | {"steps": 1, "devices.ranks": ranks}))


@pytest.mark.slow
@pytest.mark.parametrize("layers", [None, 2])
def test_several_steps_with_every_option_match_pytorch(job, tmp_path, layers):
    run = Run(tmp_path).train(job | EVERY_OPTION | STEADY | {"policy.trainable_layers": layers})
    assert_run_follows_reference(run)
    # The options were not idle.
    assert run.metrics(3)["policy/clip_fraction"] > 0
    assert run.metrics(3)["policy/dual_clip_fraction"] > 0
    assert run.metrics(3)["grad/norm"] > 0.5
    assert {sample["finish"] for sample in run.samples()} == {"end", "length"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "algorithm, ranks",
    [
        (EVERY_OPTION["algorithm"], 2),
        ({"critic": {"lr": 1e-3}, "gamma": 0.9}, 1),
        ({"name": "reinforce++", "kl": {"coef": 0.3}}, 1),
    ],
    ids=["value_head", "critic", "reinforce++"],
)
def test_advantages_step_over_an_environments_tokens(job, tmp_path, algorithm, ranks):
    settings = {key: value for key, value in job.items() if not key.startswith("algorithm")}
    settings |= STEADY | with_agent(tmp_path) | {"steps": 2, "batch.epochs": 2, "batch.micro": 2}
    run = Run(tmp_path / "run").train(settings | {"algorithm": algorithm, "devices.ranks": ranks})
    assert_masks_vary(run.samples())
    assert_run_follows_reference(run)
    for sample in run.samples(2):
        tokens = sample["tokens"]
        assert sample["length"] == sum(tokens["mask"])
        assert sample["advantage"] == pytest.approx(sum(tokens["advantage"]) / sample["length"], abs=1e-4)
        for field in ("logprob", "ref_logprob", "entropy", "value", "advantage"):
            if tokens[field] is not None:
                assert not any(
                    value for value, kept in zip(tokens[field], tokens["mask"], strict=True) if not kept
                )
    lengths = [len(sampled(s["tokens"], s["tokens"]["ids"])) for s in run.samples(2)]
    assert run.metrics(2)["response/length"] == pytest.approx(sum(lengths) / len(lengths))
