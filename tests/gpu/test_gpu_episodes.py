"""Episodes with tools on both backends that a GPU can have."""

import pytest
from episode_jobs import assert_neutral_start, assert_same_episodes, episode_job
from programs import Run

pytestmark = pytest.mark.slow


def test_episodes_on_gpus_are_those_on_the_cpu(cuda, backend, tmp_path):
    settings = episode_job(tmp_path, again=0.5) | {
        "batch": {"prompts": 1, "samples_per_prompt": 4, "epochs": 1}
    }
    # A decode step is a CUDA graph, unless it gathers the weights.
    split = {"devices.sharding": "full", "devices.gather": "layer"} if backend == "libtorch" else {}
    run = Run(tmp_path / "gpu").train(settings | cuda | split)
    assert run.json("manifest.json")["kernels"] == backend
    assert_neutral_start(run)
    assert_same_episodes(run, Run(tmp_path / "cpu").train(settings))
