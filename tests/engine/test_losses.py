"""Real runs against TRL's own loss code, and against plain PyTorch where TRL lacks the method."""

import json
from pathlib import Path

import pytest
import torch
from algorithm_jobs import PAIRS, settings_for
from explained import explain
from masked_episodes import BUDGET, STOP_TOKENS, assert_masks_vary, expected_mask, with_agent
from programs import Run, write_rows
from reference_ppo import assert_run_follows_reference
from small_models import END, save_classifier, save_family
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification
from trl.rewards import get_soft_overlong_punishment
from trl_steps import follow, make_trainer

# One update in each of three epochs, so that ratios leave 1 and the clips bite.
EPOCHS = {
    "steps": 2,
    "batch": {"prompts": 3, "samples_per_prompt": 4, "epochs": 3, "micro": 2},
    "optimizer": {"lr": 3e-3, "eps": 1e-5, "max_grad_norm": None},
    "data.eval": None,
}


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    folder = save_family(tmp_path_factory.mktemp("policy"), "llama")
    tokens = {
        "eos_token": "<|endoftext|>",
        "pad_token": "<|endoftext|>",
        "tokenizer_class": "PreTrainedTokenizerFast",
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(tokens))
    return folder


def online_losses(kind, run, mask_of=None, **options):
    """TRL makes advantages and losses from the run's own responses and rewards.

    `mask_of` returns the tool mask for an episode's ids.
    """
    config = run.json("config.json")
    model = AutoModelForCausalLM.from_pretrained(config["policy"]["model"])
    samples = []

    def recorded(**_):
        return [sample["reward"] for sample in samples]

    def generated(prompts, *_, **__):
        assert prompts == [sample["tokens"]["prompt_ids"] for sample in samples]
        responses = [sample["tokens"]["ids"] for sample in samples]
        return (responses, None, None) if kind == "GRPO" else responses

    def episodes(*_):
        ids = [sample["tokens"]["ids"] for sample in samples]
        prompts = [sample["tokens"]["prompt_ids"] for sample in samples]
        return {
            "prompt_ids": prompts,
            "completion_ids": ids,
            "logprobs": None,
            "env_mask": list(map(mask_of, ids)),
        }

    shape = {
        "per_device_train_batch_size": 12,
        "num_generations": 4,
        "num_iterations": 3,
        "max_completion_length": config["generation"]["max_new_tokens"],
        "temperature": 0.7,
    }
    trainer = make_trainer(kind, run, model, [{"prompt": "a"}], reward_funcs=recorded, **shape | options)
    trainer._generate_single_turn = generated
    if mask_of:
        trainer.rollout_func = episodes
    trainer.current_gradient_accumulation_steps = 1

    def losses(step):
        samples[:] = run.samples(step)
        inputs = trainer._generate_and_score_completions([{"prompt": sample["prompt"]} for sample in samples])
        for sample, advantage in zip(samples, inputs["advantages"].tolist(), strict=True):
            masked = (
                options.get("mask_truncated_completions") and sample["tokens"]["ids"][-1] not in STOP_TOKENS
            )
            assert sample["advantage"] == (None if masked else pytest.approx(advantage, abs=1e-4))
        return (trainer._compute_loss(model, inputs) for _ in range(3))

    return model, losses


@pytest.mark.slow
@pytest.mark.parametrize(
    "ours, theirs",
    [
        ({}, {}),
        (
            {"mean": "sequence", "kl": {"coef": 0.3}},
            {"loss_type": "grpo", "beta": 0.3, "use_bias_correction_kl": False},
        ),
        (
            {"mean": "constant", "divide_by_std": False, "kl": {"coef": 0.3, "weight_by_ratio": True}},
            {"loss_type": "dr_grpo", "scale_rewards": "none", "beta": 0.3},
        ),
        (
            {"ratio": "sequence", "mean": "sequence", "clip": 0.05},
            {"importance_sampling_level": "sequence", "loss_type": "grpo", "epsilon": 0.05},
        ),
        (
            {"clip_high": 0.28, "mask_truncated": True},
            {"epsilon_high": 0.28, "mask_truncated_completions": True},
        ),
    ],
    ids=["default", "paper", "dr_grpo", "gspo", "dapo"],
)
def test_grpo_matches_trl(job, policy, tmp_path, ours, theirs):
    settings = settings_for("grpo", job, tmp_path) | EPOCHS | {"policy.model": policy}
    run = Run(tmp_path / "run").train(settings | {"algorithm": {"name": "grpo"} | ours})
    follow(run, *online_losses("GRPO", run, **theirs))
    assert run.metrics(2)["policy/clip_fraction"] > 0
    assert {sample["finish"] for sample in run.samples()} == {"end", "length"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "ours, theirs",
    [
        (
            {"ratio": "sequence", "mean": "sequence", "clip": 0.05},
            {"importance_sampling_level": "sequence", "loss_type": "grpo", "epsilon": 0.05},
        ),
        (
            {"mean": "constant", "divide_by_std": False, "kl": {"coef": 0.3, "weight_by_ratio": True}},
            {"loss_type": "dr_grpo", "scale_rewards": "none", "beta": 0.3},
        ),
    ],
    ids=["gspo", "dr_grpo"],
)
def test_grpo_on_episodes_matches_trl_with_its_tool_mask(job, policy, tmp_path, ours, theirs):
    settings = settings_for("grpo", job, tmp_path) | EPOCHS | with_agent(tmp_path) | {"policy.model": policy}
    run = Run(tmp_path / "run").train(settings | {"algorithm": {"name": "grpo"} | ours})
    assert_masks_vary(run.samples())
    follow(run, *online_losses("GRPO", run, expected_mask, **theirs))
    assert run.metrics(2)["policy/clip_fraction"] > 0


@pytest.mark.slow
def test_truncated_episodes_are_masked_as_in_trl(job, policy, tmp_path):
    words = {"feedback": "?", "last_words": ""}
    settings = settings_for("grpo", job, tmp_path) | EPOCHS | with_agent(tmp_path, **words)
    settings |= {"policy.model": policy, "algorithm": {"name": "grpo", "mask_truncated": True}}
    run = Run(tmp_path / "run").train(settings)
    # An episode whose feedback was dropped ends in a stop token, so TRL trains on it.
    outcomes = {(sample["finish"], sample["advantage"] is None) for sample in run.samples()}
    assert outcomes == {("end", False), ("length", True), ("length", False)}
    follow(
        run,
        *online_losses("GRPO", run, lambda ids: expected_mask(ids, **words), mask_truncated_completions=True),
    )
    assert explain(run, 2)["check"]["matches"]


@pytest.mark.slow
def test_rloo_matches_trl(job, policy, tmp_path):
    run = Run(tmp_path / "run").train(settings_for("rloo", job, tmp_path) | EPOCHS | {"policy.model": policy})
    follow(run, *online_losses("RLOO", run))
    assert run.metrics(2)["policy/clip_fraction"] > 0


@pytest.mark.parametrize("limit, tokens", [(12, 8), (BUDGET, 30)], ids=["single_turn", "episodes"])
def test_the_length_penalty_is_trls(job, policy, tmp_path, limit, tokens):
    algorithm = {"name": "grpo", "divide_by_std": False, "length_penalty": {"tokens": tokens}}
    settings = settings_for("grpo", job, tmp_path) | EPOCHS | {"policy.model": policy, "algorithm": algorithm}
    if limit == BUDGET:
        settings |= with_agent(tmp_path)
    samples = Run(tmp_path / "run").train(settings).samples(1)
    penalties = get_soft_overlong_punishment(limit, tokens)([sample["tokens"]["ids"] for sample in samples])
    scores = (torch.tensor([sample["reward"] for sample in samples]) + torch.tensor(penalties)).view(3, 4)
    assert len(set(penalties)) > 2
    assert [s["advantage"] for s in samples] == pytest.approx(
        (scores - scores.mean(1, True)).flatten().tolist(), abs=1e-4
    )


def offline_run(variant, job, model, folder, **more):
    settings = settings_for(variant, job, folder) | EPOCHS | {"steps": 3, "batch": {"prompts": 5, "micro": 2}}
    return Run(folder / "run").train(settings | {"policy.model": model} | more)


def offline_losses(kind, run, model, **options):
    """TRL reads the run's file, and tokenizes it by itself."""
    rows = [
        json.loads(line) for line in Path(run.json("config.json")["data"]["train"]).read_text().splitlines()
    ]
    trainer = make_trainer(kind, run, model, rows, **options)

    def losses(step):
        chosen = {sample["group"]: sample["row"] for sample in run.samples(step)}.values()
        yield trainer.compute_loss(
            model, trainer.data_collator([trainer.train_dataset[row] for row in chosen])
        )

    return model, losses


def test_sft_matches_trl(job, policy, tmp_path):
    run = offline_run("sft", job, policy, tmp_path)
    follow(run, *offline_losses("SFT", run, AutoModelForCausalLM.from_pretrained(policy)))


def test_dpo_matches_trl(job, policy, tmp_path):
    run = offline_run("dpo", job, policy, tmp_path, **{"algorithm.beta": 0.3})
    model, reference = (AutoModelForCausalLM.from_pretrained(policy) for _ in range(2))
    follow(run, *offline_losses("DPO", run, model, ref_model=reference, beta=0.3))


@pytest.mark.slow
@pytest.mark.parametrize("family", ["qwen2", "distilbert"])
def test_the_reward_models_loss_matches_trl(job, policy, tmp_path, family):
    if family == "distilbert":
        start = save_classifier(tmp_path / "start", labels=["score"])
    else:
        start = save_family(tmp_path / "start", family, labels=["score"], pad_token_id=END)
    rows = [{"prompt": p, "chosen": c, "rejected": r, "margin": n / 4} for n, (p, c, r) in enumerate(PAIRS)]
    file = write_rows(tmp_path / "margins.jsonl", rows)
    run = offline_run(
        "reward_model", job, start, tmp_path, **{"algorithm.center_weight": 0.1, "data.train": file}
    )
    model = AutoModelForSequenceClassification.from_pretrained(start)
    # TRL would add an EOS token, which a reward does not get. So it is given the run's tokens.
    trainer = make_trainer(
        "Reward",
        run,
        model,
        [{"chosen_ids": [1], "rejected_ids": [2]}],
        tokenizer=policy,
        center_rewards_coefficient=0.1,
    )
    model.config.pad_token_id = trainer.data_collator.pad_token_id = 0 if family == "distilbert" else END

    def losses(step):
        samples = run.samples(step)
        batch = [
            {
                "chosen_ids": c["tokens"]["ids"],
                "rejected_ids": r["tokens"]["ids"],
                "margin": rows[c["row"]]["margin"],
            }
            for c, r in zip(samples[::2], samples[1::2], strict=True)
        ]
        yield trainer.compute_loss(model, trainer.data_collator(batch))

    follow(run, model, losses)


@pytest.mark.slow
def test_reinforce_matches_pytorch(job, tmp_path):
    settings = settings_for("reinforce++", job, tmp_path) | EPOCHS | {"algorithm.kl.coef": 0.3}
    assert_run_follows_reference(Run(tmp_path / "run").train(settings))


@pytest.mark.slow
@pytest.mark.parametrize("from_reward_model", [False, True])
def test_a_separate_critic_matches_pytorch(job, policy, tmp_path, from_reward_model):
    start = save_family(tmp_path / "critic", "qwen3", labels=["score"]) if from_reward_model else None
    settings = settings_for("critic", job, tmp_path) | EPOCHS | {"policy.model": policy, "batch.mini": 12}
    run = Run(tmp_path / "run").train(settings | {"algorithm.critic": {"model": start, "lr": 1e-3}})
    assert_run_follows_reference(run)
    assert any(run.samples(1)[0]["tokens"]["value"]) == from_reward_model
