"""How `reins check` reads a configuration and prints its report."""

import json

from programs import problems, reins, set_flags


def test_check_reports_all_problems_at_once():
    settings = {"sed": 1, "batch.mini": 99, "data.eval": "/no/such.txt", "generation.top_k": 5}
    report = json.loads(reins("check", "offline", "--json", *set_flags(settings), expect=2).stdout)
    assert {problem["key"]: problem["level"] for problem in report["problems"]} == {
        "sed": "error",
        "batch.mini": "error",
        "data.eval": "error",
        "generation.top_k": "warning",
    }


def test_a_model_path_starts_at_the_configuration_or_for_a_flag_at_the_working_folder(
    job, tmp_path, monkeypatch
):
    monkeypatch.chdir(job["policy.model"].parent)
    config = {
        "policy": {"model": "policy"},
        "data": {"train": str(job["data.train"])},
        "rewards": [{"type": "length"}],
    }
    (tmp_path / "job.json").write_text(json.dumps(config))
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "policy.model" in reins("check", tmp_path / "job.json", expect=2, env=offline).stderr
    reins("check", tmp_path / "job.json", "--set", "policy.model=policy", env=offline)
    reins("tokenize", "--model", "policy", env=offline)


def test_the_terminal_shows_the_estimates_and_the_fix():
    done = reins("check", "offline", "--set", "generation.top_k=5")
    assert "--set generation.top_k=0" in done.stderr
    labels = [line.split(":")[0] for line in done.stdout.splitlines() if not line.startswith(" ")]
    assert labels == ["Ready to train", "Ranks", "Batch", "Plan", "Memory", "Disk", "Data"]


def test_a_long_first_row_is_shortened_between_characters(tmp_path):
    (tmp_path / "prompts.txt").write_text("a" + "é" * 155 + "z" * 150 + "\n")
    flags = set_flags({"data.train": str(tmp_path / "prompts.txt"), "batch.prompts": 1, "batch.mini": "auto"})
    shown = json.loads(reins("check", "offline", *flags).stdout.split("First row: ")[1])
    assert shown == "a" + "é" * 149 + " ... " + "z" * 150


def test_malformed_hardware_is_reported_as_a_problem():
    assert "8x80GB" in problems({}, "--for", "H100", expect=2)["--for"]["fix"]


def test_a_problem_has_the_settings_that_fix_it_or_null():
    found = problems({"batch.mini": 99, "data.eval": "/no/such.txt"}, expect=2)
    assert (found["batch.mini"]["set"], found["data.eval"]["set"]) == ({"batch.mini": 32}, None)
