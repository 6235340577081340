"""`reins reference` is complete, and the manual's generated pages are current."""

import pytest
from episode_jobs import episode_job
from programs import ROOT, Run, reins


@pytest.mark.parametrize("page", ["settings", "metrics"])
def test_the_reference_pages_are_current(page):
    assert (ROOT / "docs/reference" / f"{page}.md").read_text() == reins("reference", page).stdout


@pytest.mark.slow
def test_every_recorded_metric_is_in_the_reference(tmp_path):
    pairs = tmp_path / "pairs.jsonl"
    pairs.write_text('{"prompt": "a", "chosen": "b", "rejected": "c"}\n')
    grpo = {"name": "grpo", "kl": {"coef": 0.1}, "resample": 1, "mask_truncated": True}
    jobs = [
        {"algorithm.dual_clip": 3},
        {"algorithm": grpo, "generation.stop_strings": ["e", "t", "a", " "]},
        {"algorithm": {"name": "dpo"}, "rewards": [], "data": {"train": pairs}},
        {
            "generation": {"max_new_tokens": 90, "min_new_tokens": 90, "cache_tokens": 176},
            "batch": {"prompts": 4},
            "data.eval": None,
        },
        episode_job(tmp_path / "tools") | {"steps": 1, "rewards": [{"name": "letters", "type": "length"}]},
    ]
    runs = [
        Run(tmp_path / str(n)).train({"steps": 1, "devices.ranks": 1} | job) for n, job in enumerate(jobs)
    ]
    recorded = {name.removeprefix("eval/") for run in runs for name in run.metrics(1)} - {
        "step",
        "reward/letters",
        *(f"tools/{kind}/add" for kind in ("calls", "failures", "seconds")),
    }
    rows = reins("reference", "metrics").stdout.split("\n| `")[1:]
    assert recorded == {row.split("`")[0] for row in rows}
