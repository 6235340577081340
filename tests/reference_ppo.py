"""PPO written plainly from its formulas, one sample at a time in float64, on transformers' models.

REINFORCE++ is the case with values of 0, no discount and no value loss.
"""

import pytest
import torch
from programs import relative_difference
from references import load_policy, sampled
from transformers import AutoModelForSequenceClassification


class ReferencePpo:
    """Follows a run whose updates take the whole step's samples. It reads only their tokens and rewards."""

    def __init__(self, config):
        self.config = config
        if config["algorithm"]["name"] == "reinforce++":
            config["algorithm"] |= {"gamma": 1, "lambda": 1, "value_weight": 0, "value_clip": 0}
        policy = config["policy"]
        self.policy, self.reference = (
            load_policy(policy["model"], policy["adapter"], policy["quantization"] == "nf4", torch.double)
            for _ in range(2)
        )
        self.head = torch.nn.Linear(self.policy.config.hidden_size, 1).double()
        torch.nn.init.zeros_(self.head.weight)
        torch.nn.init.zeros_(self.head.bias)

        self.trained = {
            name.replace(".modules_to_save", "").replace(".default", ""): value
            for name, value in self.policy.named_parameters()
            if value.requires_grad
        }
        if top := config["policy"]["trainable_layers"]:
            layers = range(self.policy.config.n_layer)[-top:]
            kept = ("transformer.ln_f.", *(f"transformer.h.{layer}." for layer in layers))
            self.trained = {name: value for name, value in self.trained.items() if name.startswith(kept)}
        self.critic, critics = None, {}
        if critic := config["algorithm"].get("critic"):
            start = critic["model"] or policy["model"]
            self.critic = (
                AutoModelForSequenceClassification.from_pretrained(start, num_labels=1).double().eval()
            )
            if not critic["model"]:
                torch.nn.init.zeros_(self.critic.score.weight)
            critics = {f"critic.{name}": value for name, value in self.critic.named_parameters()}
        elif config["algorithm"]["name"] == "ppo":
            self.trained |= {f"v_head.summary.{name}": value for name, value in self.head.named_parameters()}

        options = config["optimizer"]
        self.optimizer = torch.optim.AdamW(
            [
                {
                    "params": [p for p in self.trained.values() if p.dim() > 1],
                    "weight_decay": options["weight_decay"],
                },
                {"params": [p for p in self.trained.values() if p.dim() == 1], "weight_decay": 0},
            ],
            lr=options["lr"],
            betas=(options["beta1"], options["beta2"]),
            eps=options["eps"],
        )
        if critics:
            self.optimizer.add_param_group(
                {"params": list(critics.values()), "lr": critic["lr"], "weight_decay": 0}
            )
            self.trained |= critics
        self.kl_coef = config["algorithm"]["kl"]["coef"]
        self.scores_seen = []

    def evaluate(self, model, sample):
        """The log-probability, value and entropy at each sampled token."""
        prompt, response = sample["tokens"]["prompt_ids"], sample["tokens"]["ids"]
        output = model(torch.tensor([prompt + response]), output_hidden_states=True)
        hidden, logits = (
            all_places[0, len(prompt) - 1 : -1] for all_places in (output.hidden_states[-1], output.logits)
        )
        head = self.head
        if self.critic:
            hidden = self.critic.base_model(torch.tensor([prompt + response]))[0][0, len(prompt) - 1 : -1]
            head = self.critic.score
        logprobs = (logits / self.config["generation"]["temperature"]).log_softmax(-1)
        outputs = (
            logprobs[range(len(response)), response],
            head(hidden)[:, 0],
            -(logprobs.exp() * logprobs).sum(-1),
        )
        return tuple(sampled(sample["tokens"], values) for values in outputs)

    def scores(self, samples):
        options = self.config["algorithm"]
        stop_tokens = torch.tensor(self.policy.config.eos_token_id).flatten().tolist()
        truncated = [s["finish"] == "length" and s["tokens"]["ids"][-1] not in stop_tokens for s in samples]
        scores = [
            s["reward"] - options["missing_end_penalty"] * cut
            for s, cut in zip(samples, truncated, strict=True)
        ]
        self.scores_seen += scores
        scores, seen = (
            torch.tensor(scores, dtype=torch.double),
            torch.tensor(self.scores_seen, dtype=torch.double),
        )
        if options["score"]["center"]:
            scores = scores - seen.mean()
        if options["score"]["scale"]:
            scores = scores / seen.std()
        limit = options["score"]["clip"]
        return scores.clamp(-limit, limit) if limit else scores

    def gae(self, rewards, values):
        """As the discounted sum of later errors, not by the recursion that Reins uses."""
        gamma, lam = self.config["algorithm"]["gamma"], self.config["algorithm"]["lambda"]
        errors = rewards + gamma * torch.cat([values[1:], values.new_zeros(1)]) - values
        size = len(errors)
        return torch.stack(
            [sum((gamma * lam) ** (k - t) * errors[k] for k in range(t, size)) for t in range(size)]
        )

    def step(self, samples):
        options = self.config["algorithm"]
        with torch.no_grad():
            before = [self.evaluate(self.policy, sample) for sample in samples]
            kls = [b[0] - self.evaluate(self.reference, s)[0] for b, s in zip(before, samples, strict=True)]
            advantages = []
            for kl, (_, values, _), score in zip(kls, before, self.scores(samples), strict=True):
                rewards = -self.kl_coef * kl
                rewards[-1] += score
                advantages.append(self.gae(rewards, values))
            old_logprobs, old_values, entropy = (torch.cat(column) for column in zip(*before, strict=True))
            advantages = torch.cat(advantages)
            returns = advantages + old_values
            advantages = (advantages - advantages.mean()) / (advantages.var() + 1e-8).sqrt()

        updates = []
        for _ in range(self.config["batch"]["epochs"]):
            now = [self.evaluate(self.policy, sample) for sample in samples]
            logprobs, values, _ = (torch.cat(column) for column in zip(*now, strict=True))
            ratio = (logprobs - old_logprobs).exp()
            gain = torch.min(
                ratio * advantages, ratio.clamp(1 - options["clip"], 1 + options["clip"]) * advantages
            )
            clip_fraction = (gain < ratio * advantages).double().mean()
            if cap := options["dual_clip"]:
                gain = torch.where(advantages < 0, torch.max(gain, cap * advantages), gain)
            near = old_values + (values - old_values).clamp(-options["value_clip"], options["value_clip"])
            value_loss = 0.5 * torch.max((values - returns) ** 2, (near - returns) ** 2).mean()
            loss = -gain.mean() + options["value_weight"] * value_loss

            self.optimizer.zero_grad()
            loss.backward()
            limit = self.config["optimizer"]["max_grad_norm"] or torch.inf
            norm = torch.nn.utils.clip_grad_norm_(self.trained.values(), limit)
            self.optimizer.step()
            updates.append(torch.stack([loss, -gain.mean(), value_loss, clip_fraction, norm]).detach())

        names = ["loss/total", "loss/policy", "loss/value", "policy/clip_fraction", "grad/norm"]
        metrics = dict(zip(names, torch.stack(updates).mean(0).tolist(), strict=True))
        if options["name"] != "ppo":
            del metrics["loss/value"]
        kl = sum(kl.sum().item() for kl in kls) / len(samples)
        metrics |= {"kl/sequence": kl, "kl/coef": self.kl_coef, "policy/entropy": entropy.mean().item()}
        if target := options["kl"]["target"]:
            self.kl_coef *= 1 + min(max(kl / target - 1, -0.2), 0.2) * len(samples) / options["kl"]["horizon"]
        return metrics, advantages.tolist()

    def weights(self):
        return {name: value.detach().numpy().copy() for name, value in self.trained.items()}

    def moments(self, kind):
        return {name: self.optimizer.state[value][kind].numpy() for name, value in self.trained.items()}


def assert_run_follows_reference(run):
    """Every step's metrics, advantages, weight changes and both of Adam's moments."""
    config = run.json("config.json")
    reference = ReferencePpo(config)
    start = reference.weights()
    for step in range(1, config["steps"] + 1):
        samples = run.samples(step)
        metrics, advantages = reference.step(samples)
        assert {name: run.metrics(step)[name] for name in metrics} == pytest.approx(
            metrics, rel=1e-4, abs=1e-4
        )
        recorded = [a for s in samples for a in sampled(s["tokens"], s["tokens"]["advantage"])]
        assert recorded == pytest.approx(advantages, abs=1e-4)
        assert relative_difference(run.tensors(step, "first_moment"), reference.moments("exp_avg")) < 1e-4
        assert relative_difference(run.tensors(step, "second_moment"), reference.moments("exp_avg_sq")) < 1e-4
        ours, theirs = (
            {n: w[n] - start[n] for n in w} for w in (run.tensors(step, "weights"), reference.weights())
        )
        assert relative_difference(ours, theirs) < 1e-3
