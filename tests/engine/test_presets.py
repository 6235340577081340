"""The presets on their real models."""

import pytest
from programs import Run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("preset", ["sentiment-control", "two-pass"])
def test_a_recipe_preset_runs_on_the_real_models(tmp_path, preset):
    settings = {"steps": 1, "batch": {"prompts": 4, "epochs": 1}, "data.eval": None, "devices.type": "cpu"}
    run = Run(tmp_path).train(settings, config=preset)
    scored = [s for s in run.samples(1) if s["reward"] is not None]
    assert len(scored) == 4
    assert run.rescore(scored) == pytest.approx([s["reward"] for s in scored], abs=1e-4)
