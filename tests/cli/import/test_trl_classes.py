"""An import agrees with TRL's own configuration classes."""

import pytest
from imports import DDP, imported, refusal


@pytest.fixture
def trl_config(monkeypatch, tmp_path):
    """One of TRL's own classes, as it is on so many processes."""
    import trl

    def make(name, processes, **arguments):
        monkeypatch.setattr(getattr(trl, name), "world_size", processes)
        return getattr(trl, name)(output_dir=str(tmp_path), use_cpu=True, bf16=False, **arguments)

    return make


@pytest.mark.parametrize(
    "processes, arguments",
    [
        (1, {}),
        (8, {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 4, "num_generations": 16}),
        (3, {"per_device_train_batch_size": 2, "steps_per_generation": 4, "num_iterations": 2}),
        (
            2,
            {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2, "generation_batch_size": 64},
        ),
    ],
)
@pytest.mark.parametrize("name", ["GRPOConfig", "RLOOConfig"])
def test_group_batches_and_defaults_are_those_of_trls_classes(write, trl_config, name, processes, arguments):
    arguments = arguments | {"max_steps": 240, "warmup_steps": 0.1}
    theirs = trl_config(name, processes, **arguments)
    ours, _ = imported(write("job.json", {name: arguments}), write("ddp.yaml", DDP.format(processes, "all")))
    batch = ours["batch"]
    assert batch["samples_per_prompt"] == theirs.num_generations
    assert batch["prompts"] * theirs.num_generations == theirs.generation_batch_size
    assert batch["mini"] == theirs.train_batch_size * processes * theirs.gradient_accumulation_steps
    updates = batch["epochs"] * theirs.generation_batch_size // batch["mini"]
    assert batch["epochs"] == theirs.num_iterations
    assert ours["steps"] * updates == theirs.max_steps
    assert ours["optimizer"]["warmup_steps"] * updates == theirs.get_warmup_steps(theirs.max_steps)
    assert ours["generation"]["max_new_tokens"] == theirs.max_completion_length
    assert (ours["algorithm"]["kl"]["coef"], ours["algorithm"]["clip"]) == (theirs.beta, theirs.epsilon)
    assert (ours["optimizer"]["lr"], ours["seed"]) == (theirs.learning_rate, theirs.seed)


def test_groups_that_trl_refuses_are_refused(write, trl_config):
    arguments = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 3, "num_generations": 4}
    with pytest.raises(ValueError, match="divisible"):
        trl_config("GRPOConfig", 1, **arguments)
    assert "6 samples" in refusal(write("a.json", arguments))
    config, _ = imported(write("a.json", arguments), settings={"devices.ranks": 2})
    assert config["batch"]["prompts"] * 4 == trl_config("GRPOConfig", 2, **arguments).generation_batch_size


@pytest.mark.parametrize("name", ["DPOConfig", "SFTConfig", "RewardConfig", "GRPOConfig", "RLOOConfig"])
def test_all_of_a_class_written_out_imports_as_its_few_arguments_do(write, trl_config, name):
    arguments = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 4, "max_steps": 7}
    theirs = trl_config(name, 3, **arguments)
    launch = write("ddp.yaml", DDP.format(3, "all"))
    few, _ = imported(write("few.json", {name: arguments | {"use_cpu": True, "bf16": False}}), launch)
    whole, notes = imported(write(f"{name[:-6]}.json", theirs.to_json_string()), launch)
    assert few["batch"]["prompts"] * few["batch"].get("samples_per_prompt", 1) == 2 * 3 * 4
    assert [key for key, message in notes.items() if "no counterpart" in message] == []
    assert "stop_tokens" not in whole.get("generation", {})
    assert dict(leaves(few)).items() <= dict(leaves(whole)).items()


def leaves(section, prefix=""):
    for key, value in section.items():
        yield from leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
