"""`reins explain` against a backward pass for each sample and term, in float64 on transformers' models."""

import pytest
import torch
from algorithm_jobs import PAIRS, VARIANTS, settings_for
from explained import column, explain, terms
from masked_episodes import assert_masks_vary, with_agent
from programs import Run
from reference_ppo import ReferencePpo
from references import load_policy, sampled
from small_models import save_adapter, save_family
from transformers import AutoModelForSequenceClassification

pytestmark = pytest.mark.slow

QUICK = {"steps": 2, "data.eval": None, "devices.ranks": 1, "devices.threads": 1}
REWARDS = [
    {"name": "size", "type": "length", "weight": 0.1},
    {"name": "letters", "type": "regex", "pattern": "[a-z]", "measure": "count", "weight": 0.25},
]


def close(expected):
    return pytest.approx(expected, abs=1e-3)


@torch.no_grad()
def restore(parameters, run, step):
    for name, values in run.tensors(step, "weights").items():
        parameters[name].copy_(torch.from_numpy(values))


def projector(parameters, loss):
    """A function that returns a part's share of the gradient of `loss`."""

    def gradient(of):
        parts = torch.autograd.grad(of, list(parameters.values()), retain_graph=True, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    total = gradient(loss)
    return lambda part: (gradient(part) @ total / (total @ total)).item()


def logprobs_of(model, sample, temperature=1.0):
    prompt, response = sample["tokens"]["prompt_ids"], sample["tokens"]["ids"]
    logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(response)), response]


def assert_token_changes(explanation, before, after):
    for sample, was, now in zip(explanation["samples"], before, after, strict=True):
        assert sample["token_changes"] == pytest.approx((now - was).tolist(), abs=1e-4)
        assert sample["logprob_change"] == close((now - was).sum().item())
        assert len(sample["token_texts"]) == len(was)
    assert max(map(abs, column(explanation, "logprob_change"))) > 0.05


def test_grpo_with_lora_on_any_rank_count(job, tmp_path):
    base = save_family(tmp_path / "base", "llama")
    settings = job | QUICK | {"policy.model": base, "policy.adapter": save_adapter(tmp_path / "lora", base)}
    settings |= {
        "rewards": REWARDS,
        "algorithm": {"name": "grpo", "kl": {"coef": 20}, "mean": "token"},
        "batch": {"prompts": 3, "samples_per_prompt": 3, "mini": 9, "epochs": 1},
    }
    run = Run(tmp_path / "run").train(settings)
    models = ReferencePpo(run.json("config.json"))
    restore(models.trained, run, 1)
    samples = run.samples(2)
    logprobs = [logprobs_of(models.policy, sample, 0.7) for sample in samples]
    tokens = sum(map(len, logprobs))

    def policy_losses(values):
        totals = torch.tensor([sample["reward"] for sample in samples]).view(3, 3)
        values = torch.tensor(values, dtype=torch.double).view(3, 3)
        advantages = (values - values.mean(1, True)) / (totals.std(1, keepdim=True) + 1e-4)
        return torch.stack(
            [-a * own.sum() / tokens for a, own in zip(advantages.flatten(), logprobs, strict=True)]
        )

    gaps = [
        own - logprobs_of(models.reference, s, 0.7).detach() for own, s in zip(logprobs, samples, strict=True)
    ]
    kl_losses = torch.stack([20 * ((-gap).exp() - 1 + gap).sum() / tokens for gap in gaps])
    losses = policy_losses([sample["reward"] for sample in samples]) + kl_losses
    share = projector(models.trained, losses.sum())
    shares = [share(loss) for loss in losses]
    expected_terms = {"KL": share(kl_losses.sum())} | {
        r["name"]: share(policy_losses([r["weight"] * s["rewards"][r["name"]] for s in samples]).sum())
        for r in REWARDS
    }
    assert min(map(abs, expected_terms.values())) > 0.01
    restore(models.trained, run, 2)
    after = [logprobs_of(models.policy, sample, 0.7) for sample in samples]

    for devices in ({}, {"devices.ranks": 2, "devices.sharding": "full"}):
        explanation = explain(run, 2, devices)
        assert explanation["check"]["matches"]
        assert column(explanation, "id") == [sample["id"] for sample in samples]
        assert column(explanation, "gradient_share") == close(shares)
        assert terms(explanation) == close(expected_terms)
        by_prompt = {(s["row"], s["prompt"]): sum(shares[3 * s["group"] :][:3]) for s in samples}
        assert {(p["row"], p["prompt"]): p["share"] for p in explanation["prompts"]} == close(by_prompt)
        assert_token_changes(explanation, logprobs, after)


def test_an_episodes_shares_and_changes_skip_the_environments_tokens(job, tmp_path):
    settings = job | QUICK | with_agent(tmp_path) | {"rewards": REWARDS}
    settings |= {
        "algorithm": {"name": "grpo", "kl": {"coef": 0}, "mean": "token"},
        "batch": {"prompts": 3, "samples_per_prompt": 3, "mini": 9, "epochs": 1},
    }
    run = Run(tmp_path / "run").train(settings)
    models = ReferencePpo(run.json("config.json"))
    restore(models.trained, run, 1)
    samples = run.samples(2)
    assert_masks_vary(samples)
    before = [logprobs_of(models.policy, sample, 0.7) for sample in samples]
    own = [sampled(sample["tokens"], logprobs) for sample, logprobs in zip(samples, before, strict=True)]

    def losses_of(values):
        totals = torch.tensor([sample["reward"] for sample in samples]).view(3, 3)
        values = torch.tensor(values, dtype=torch.double).view(3, 3)
        advantages = (values - values.mean(1, True)) / (totals.std(1, keepdim=True) + 1e-4)
        return -advantages.flatten() * torch.stack([logprobs.sum() for logprobs in own])

    losses = losses_of([sample["reward"] for sample in samples])
    share = projector(models.trained, losses.sum())
    shares = [share(loss) for loss in losses]
    environments_share = share(losses_of([sample["rewards"]["environment"] for sample in samples]).sum())
    restore(models.trained, run, 2)

    imports = (tmp_path / "imports").read_text()
    explanation = explain(run, 2, {"devices.ranks": 2})
    assert (tmp_path / "imports").read_text() == imports
    assert explanation["check"]["matches"]
    assert column(explanation, "gradient_share") == close(shares)
    assert terms(explanation)["environment"] == close(environments_share)
    for explained, sample, was in zip(explanation["samples"], samples, before, strict=True):
        changes = (logprobs_of(models.policy, sample, 0.7) - was) * torch.tensor(sample["tokens"]["mask"])
        assert explained["token_changes"] == pytest.approx(changes.tolist(), abs=1e-4)
        assert len(explained["token_texts"]) == len(sample["tokens"]["ids"])


@pytest.mark.parametrize("critic", [None, {"lr": 3e-3}])
def test_ppo_with_a_value_function_and_two_epochs(job, tmp_path, critic):
    settings = job | QUICK | {"rewards": REWARDS, "batch.epochs": 2, "algorithm.critic": critic}
    settings |= {
        "algorithm.missing_end_penalty": 1,
        "algorithm.score": {"scale": True},
        "algorithm.kl.coef": 1,
    }
    run = Run(tmp_path / "run").train(settings)
    ppo = ReferencePpo(run.json("config.json"))
    ppo.step(run.samples(1))
    restore(ppo.trained, run, 1)
    samples = run.samples(2)
    logprobs, values, _ = zip(*(ppo.evaluate(ppo.policy, sample) for sample in samples), strict=True)
    kls = [
        (own - ppo.evaluate(ppo.reference, s)[0]).detach() for own, s in zip(logprobs, samples, strict=True)
    ]
    old_values = torch.cat(values).detach()
    lengths = list(map(len, logprobs))

    def gae(scores, kl_coef, baseline):
        rewards = [-kl_coef * kl for kl in kls]
        for reward, score in zip(rewards, scores, strict=True):
            reward[-1] += score
        return torch.cat([ppo.gae(*pair) for pair in zip(rewards, baseline.split(lengths), strict=True)])

    def token_losses(part):
        return -(part - part.mean()) / advantages.std() * torch.cat(logprobs) / sum(lengths)

    def share_of_score(scores):
        scores = torch.tensor(scores, dtype=torch.double)
        scaled = (scores - scores.mean()) / torch.tensor(ppo.scores_seen).std()
        return share(token_losses(gae(scaled, 0, 0 * old_values)).sum())

    advantages = gae(ppo.scores(samples), ppo.kl_coef, old_values)
    value_weight = ppo.config["algorithm"]["value_weight"]
    value_losses = value_weight * 0.5 * (torch.cat(values) - advantages - old_values) ** 2 / sum(lengths)
    losses = token_losses(advantages) + value_losses
    share = projector(ppo.trained, losses.sum())
    expected = {
        r["name"]: share_of_score([r["weight"] * s["rewards"][r["name"]] for s in samples]) for r in REWARDS
    }
    expected |= {
        "missing EOS penalty": share_of_score([-(s["finish"] == "length") for s in samples]),
        "KL": share(token_losses(gae([0] * len(samples), ppo.kl_coef, 0 * old_values)).sum()),
        "value loss": share(value_losses.sum()),
    }

    explanation = explain(run, 2)
    assert explanation["updates"] == 2
    assert column(explanation, "gradient_share") == close([share(own.sum()) for own in losses.split(lengths)])
    assert terms(explanation) == close(expected | {"value baseline": 1 - sum(expected.values())})
    restore(ppo.trained, run, 2)
    assert_token_changes(explanation, logprobs, [ppo.evaluate(ppo.policy, sample)[0] for sample in samples])


@pytest.mark.parametrize("name", ["sft", "dpo", "reward_model"])
def test_offline_shares_are_of_the_first_update(job, tmp_path, name):
    run = Run(tmp_path / "run").train(settings_for(name, job, tmp_path) | QUICK)
    folder, samples = job["policy.model"], run.samples(2)
    model = load_policy(folder, dtype=torch.double)
    if name == "reward_model":
        model = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=1).double().eval()
    parameters = dict(model.named_parameters())

    def outputs():
        if name != "reward_model":
            return [logprobs_of(model, sample) for sample in samples]
        return [model.score(model.base_model(torch.tensor([s["tokens"]["ids"]]))[0][0, -1]) for s in samples]

    start = [own.detach() for own in outputs()]
    restore(parameters, run, 1)
    before = outputs()
    first = 3 if name == "sft" else 6
    if name == "sft":
        losses = [-own.sum() / sum(map(len, before[:first])) for own in before[:first]]
    else:
        beta = run.json("config.json")["algorithm"].get("beta")
        rewards = [
            (beta * (own - was) if beta else own).sum() for own, was in zip(before, start, strict=True)
        ]
        losses = []
        # Each text of a pair gets the gradient that flows through its own reward.
        for chosen, rejected in zip(rewards[:first:2], rewards[1:first:2], strict=True):
            gaps = (chosen - rejected.detach(), chosen.detach() - rejected)
            losses += [-torch.nn.functional.logsigmoid(gap) / 3 for gap in gaps]
    share = projector(parameters, sum(losses))
    later = len(samples) - first

    explanation = explain(
        run, 2, {"devices.ranks": 2, "devices.sharding": "optimizer"} if name == "dpo" else {}
    )
    assert explanation["check"]["matches"]
    assert column(explanation, "gradient_share") == close([share(loss) for loss in losses] + [0] * later)
    assert column(explanation, "in_first_update") == [True] * first + [False] * later
    assert {prompt["prompt"] for prompt in explanation["prompts"]} == {PAIRS[s["row"]][0] for s in samples}
    restore(parameters, run, 2)
    if name == "reward_model":
        changes = [(now - was).item() for was, now in zip(before, outputs(), strict=True)]
        assert column(explanation, "score_change") == close(changes)
    else:
        assert_token_changes(explanation, before, outputs())


@pytest.mark.parametrize("name", ["grpo", "reinforce++"])
def test_the_rewards_have_the_whole_gradient_when_scores_are_clipped(job, tmp_path, name):
    settings = settings_for("grpo", job, tmp_path) | QUICK | {"rewards": REWARDS, "steps": 1}
    settings["algorithm"] = {"name": name, "kl": {"coef": 0}, "score": {"clip": 1}}
    run = Run(tmp_path / "run").train(settings)
    rewards = [sample["reward"] for sample in run.samples(1)]
    assert min(rewards) < 1 < max(rewards)
    shares = terms(explain(run, 1))
    assert shares.keys() == {"size", "letters", "KL"}
    assert shares["size"] + shares["letters"] == close(1)


SECOND_PASS = {
    "generation.second_pass": {"template": "{prompt}|{response}|", "score": "second", "train": "both"},
    "generation.random_limit_from": 6,
    "algorithm.length_penalty": {"tokens": 4, "weight": 1},
    "policy.lora": {"rank": 2},
}


@pytest.mark.parametrize(
    "variant, more",
    [(variant, {}) for variant in VARIANTS if variant != "grpo"] + [("grpo", SECOND_PASS)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_replay_from_the_starting_model_repeats_the_run(job, tmp_path, variant, more):
    settings = settings_for(variant, job, tmp_path) | QUICK | {"steps": 3, "checkpoint.every": 0} | more
    run = Run(tmp_path / "run").train(settings)
    explanation = explain(run, 3)
    check = explanation["check"]
    assert explanation["checkpoint"] is None
    assert check["matches"]
    assert check["replayed_loss"] == pytest.approx(run.metrics(3)["loss/total"], abs=1e-5)
    assert check["replayed_grad_norm"] == pytest.approx(run.metrics(3)["grad/norm"], rel=1e-4)
    assert explanation["residual"] == close(0)
    assert sum(terms(explanation).values()) == pytest.approx(1, abs=1e-5)
    assert "baseline" not in terms(explanation)
    trained = [s["id"] for s in run.samples(3) if s["advantage"] is not None or s["finish"] == "given"]
    assert column(explanation, "id") == trained


def test_a_bfloat16_run_is_measured_in_float32(job, tmp_path):
    base = save_family(tmp_path / "base", "llama", dtype=torch.bfloat16)
    settings = settings_for("sft", job, tmp_path) | QUICK | {"batch": {"prompts": 5}, "optimizer.lr": 1e-5}
    settings |= {
        "policy": {"model": base, "adapter": save_adapter(tmp_path / "lora", base), "precision": "bfloat16"}
    }
    run = Run(tmp_path / "run").train(settings)
    model = load_policy(base, tmp_path / "lora", dtype=torch.double)
    parameters = {n.replace(".default", ""): p for n, p in model.named_parameters() if p.requires_grad}
    restore(parameters, run, 1)
    before = [logprobs_of(model, sample) for sample in run.samples(2)]
    share = projector(parameters, sum(own.sum() for own in before))

    explanation = explain(run, 2)
    assert explanation["check"]["matches"]
    assert column(explanation, "gradient_share") == pytest.approx(
        [share(own.sum()) for own in before], abs=0.01
    )
    restore(parameters, run, 2)
    changes = torch.cat([logprobs_of(model, sample) for sample in run.samples(2)]) - torch.cat(before)
    assert changes.abs().max() > 1e-3
    measured = [change for own in column(explanation, "token_changes") for change in own]
    assert measured == pytest.approx(changes.tolist(), abs=1e-4)
