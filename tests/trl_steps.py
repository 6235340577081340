"""Repeats a run's updates with TRL's trainers."""

import pytest
import torch
import trl
from datasets import Dataset
from programs import relative_difference
from transformers import AutoTokenizer

TRAINER_ARGUMENTS = ("reward_funcs", "ref_model", "tools", "environment_factory")


def make_trainer(kind, run, model, rows, **options):
    """One of TRL's, on the CPU in float32 with no dropout."""
    folder = options.pop("tokenizer", run.json("config.json")["policy"]["model"])
    if kind != "SFT":
        options["disable_dropout"] = True
    own = {key: options.pop(key) for key in TRAINER_ARGUMENTS if key in options}
    arguments = getattr(trl, f"{kind}Config")(
        str(run.folder / "trl"),
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        report_to="none",
        **options,
    )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    trainer = getattr(trl, f"{kind}Trainer")(
        model, args=arguments, train_dataset=Dataset.from_list(rows), processing_class=tokenizer, **own
    )
    trainer.model.train()
    return trainer


def follow(run, model, losses_of_step):
    """Makes the run's updates with these losses, and compares each step's loss and Adam's first moment."""
    options = run.json("config.json")["optimizer"]
    optimizer = torch.optim.AdamW(model.parameters(), lr=options["lr"], eps=options["eps"], weight_decay=0)
    for step in range(1, run.status()["step"] + 1):
        seen = []
        for loss in losses_of_step(step):
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            seen.append(loss.item())
        assert run.metrics(step)["loss/total"] == pytest.approx(sum(seen) / len(seen), abs=1e-4)
        moments = {
            name: optimizer.state[value]["exp_avg"].numpy() for name, value in model.named_parameters()
        }
        assert relative_difference(run.tensors(step, "first_moment"), moments) < 1e-4
