"""The commands, as a user or a script meets them."""

import json
import os
import pty
import select
import shutil
import signal
import stat
import subprocess
import time

import pytest
from programs import REINS, ROOT, Run, answers, is_alive, reins, set_flags


@pytest.mark.parametrize("ranks", [2, 8])
def test_the_offline_preset_learns_with_no_network(tmp_path, ranks):
    private = {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = reins(
        "train", "offline", "--out", tmp_path / "run", "--set", f"devices.ranks={ranks}", env=private
    )
    run = Run(done.stdout.strip())
    # Of 16 random bytes, 1.6 are lower-case letters.
    assert run.metrics(0)["eval/reward/mean"] < 3
    assert run.metrics(30)["eval/reward/mean"] > 14
    assert [record["step"] for record in run.records("metrics")] == list(range(31))
    assert [r["step"] for r in run.records("metrics") if "eval/reward/letters" in r] == [0, 10, 20, 30]
    status = run.status()
    assert (status["state"], status["step"], status["diagnosis"]) == ("finished", 30, None)
    assert [rank["peak_memory_bytes"] > 10**7 for rank in status["ranks"]] == [True] * ranks
    assert str(run.folder) in reins("list").stdout


def test_a_runs_own_configuration_repeats_it(tmp_path):
    first = Run(tmp_path / "first").train({"steps": 2, "seed": 7})
    second = Run(tmp_path / "second").train({}, config=first.folder / "config.json")
    assert second.json("config.json") == first.json("config.json")
    assert second.records("samples") == first.records("samples")


@pytest.mark.parametrize(
    "settings, key, fix",
    [
        ({"batch.promts": 8}, "batch.promts", "batch.prompts"),
        ({"steps": "many"}, "steps", "an integer"),
        ({"generation.top_p": 1.5}, "generation.top_p", "at most 1"),
        ({"batch.mini": 33}, "batch.mini", "32 or less"),
        ({"devices.type": "cuda", "devices.ranks": 200}, "devices.", "devices.type"),
        ({"data.train": "/no/such/prompts.txt"}, "data.train", "path"),
        ({"policy.model": "/no/such/model"}, "policy.model", "folder"),
        ({"policy.model": "nobody/nothing"}, "policy.model", "HF_HUB_OFFLINE"),
        ({"policy.trainable_layers": 3}, "policy.trainable_layers", "2 or less"),
        ({"policy.lora": {"rank": 0}}, "policy.lora.rank", "from 1"),
        ({"generation.max_new_tokens": 1024}, "generation.max_new_tokens", "below 1024"),
        ({"generation.stop_tokens": ["ab"]}, "generation.stop_tokens", "generation.stop_strings"),
        ({"data.max_prompt_tokens": 2}, "data.max_prompt_tokens", "data.first_tokens.max"),
        ({"rewards.0.pattern": "(a"}, "rewards[0].pattern", ""),
        ({"rewards": []}, "rewards", "Add one"),
        ({"version": 3}, "version", "Upgrade"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(tmp_path, settings, key, fix):
    offline = {"HF_HUB_OFFLINE": "1"}
    done = reins("train", "offline", "--out", tmp_path / "run", *set_flags(settings), expect=2, env=offline)
    assert f"error: {key}" in done.stderr
    assert not (tmp_path / "run").exists()
    report = json.loads(
        reins("check", "offline", "--json", *set_flags(settings), expect=2, env=offline).stdout
    )
    assert not report["ok"]
    assert report["problems"][0]["key"].startswith(key)
    assert fix in report["problems"][0]["fix"]


def test_check_reports_all_problems_at_once():
    settings = {"sed": 1, "batch.mini": 99, "data.eval": "/no/such.txt", "generation.top_k": 5}
    report = json.loads(reins("check", "offline", "--json", *set_flags(settings), expect=2).stdout)
    assert {problem["key"]: problem["level"] for problem in report["problems"]} == {
        "sed": "error",
        "batch.mini": "error",
        "data.eval": "error",
        "generation.top_k": "warning",
    }


def test_prompts_that_cannot_be_used_are_left_out_and_counted(tmp_path):
    rows = [{"prompt": "fine", "tag": 1}, {"prompt": ""}, {"prompt": "x" * 1009}, {"prompt": "y" * 1008}]
    (tmp_path / "prompts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "job.yaml").write_text(
        "steps: 1\npolicy: {model: 'builtin:tiny'}\ndata: {train: prompts.jsonl, max_prompt_tokens: 5000}\n"
        "generation: {max_new_tokens: 16}\nrewards: [{type: length}]\n"
        "batch: {prompts: 2}\noptimizer: {lr: 1e-5}\n"
    )
    run = Run(tmp_path / "run").train(
        {"devices.type": "cpu", "data.max_left_out": 0.5}, config=tmp_path / "job.yaml"
    )
    assert {sample["row"]: sample["columns"] for sample in run.samples()} == {0: {"tag": 1}, 3: {}}
    assert run.json("manifest.json")["data"]["train"]["left_out"] == 2
    warnings = " ".join(event["text"] for event in run.records("events") if event["type"] == "warning")
    assert "(line 2)" in warnings and "(line 3)" in warnings


def test_a_folder_that_holds_a_run_is_refused_and_left_alone(tmp_path):
    run = Run(tmp_path).train({"steps": 1})
    before = run.records("events")
    assert "already holds a run" in reins("train", "offline", "--out", tmp_path, expect=2).stderr
    assert run.records("events") == before


def test_pause_holds_resume_goes_on_and_stop_saves(live):
    run = live()
    run.wait_for(lambda status: status["ranks"][1]["phase"] == "update")
    reins("pause", run.folder)
    paused = run.wait_for(lambda status: {rank["phase"] for rank in status["ranks"]} == {"idle"})
    assert paused["state"] == "paused"
    assert stat.S_IMODE(os.stat(paused["socket"]).st_mode) == 0o600
    time.sleep(1)
    assert run.records("metrics")[-1]["step"] == paused["step"]
    reins("checkpoint", run.folder)
    assert run.checkpoint(paused["step"]).is_dir()
    assert "cannot change" in run.resume({"steps": 5}, expect=2).stderr

    run.resume()
    run.wait_for(lambda status: status["step"] > paused["step"])
    assert "running already" in run.resume(expect=2).stderr
    reins("stop", run.folder)
    assert not any(is_alive(process["pid"]) for process in [paused, *paused["ranks"]])
    stopped = run.status()
    assert (stopped["state"], stopped["checkpoint_step"]) == ("stopped", run.records("metrics")[-1]["step"])


def test_resume_applies_and_records_changes_and_refuses_impossible_ones(tmp_path):
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("one\ntwo\n")
    run = Run(tmp_path / "run").train({"steps": 2, "data.train": prompts})
    assert "error: seed" in run.resume({"steps": 3, "seed": 5}, expect=2).stderr
    assert "error: steps" in run.resume({"steps": 1}, expect=2).stderr
    prompts.write_text("three\n")
    assert "has changed" in run.resume({"steps": 3}, expect=2).stderr

    run.resume({"steps": 3, "data.train": prompts, "algorithm.kl.coef": 0.5, "optimizer.lr": 0.25})
    assert run.json("checkpoints/step-000002/manifest.json")["config"]["optimizer"]["lr"] == 0.003
    assert (run.metrics(3)["kl/coef"], run.metrics(3)["optimizer/lr"]) == (0.5, 0.25)
    assert {sample["prompt"] for sample in run.samples(3)} == {"three"}
    assert any(
        "algorithm.kl.coef changed from 0.02 to 0.5" in event["text"] for event in run.records("events")
    )


def test_a_terminal_shows_a_bar_and_ctrl_c_saves_and_stops(tmp_path):
    child, terminal = pty.fork()
    if child == 0:
        os.execve(
            REINS,
            [REINS, "train", "offline", "--out", tmp_path, "--set", "steps=100000"],
            os.environ | {"TERM": "xterm"},
        )
    shown = b""
    try:
        while b" left" not in shown:
            assert select.select([terminal], [], [], 120)[0]
            shown += os.read(terminal, 4096)
    finally:
        os.write(terminal, b"\x03")
        exit_status = os.waitpid(child, 0)[1]
    assert os.waitstatus_to_exitcode(exit_status) == 0
    assert all(part in shown.decode(errors="replace") for part in ("░", "reward", "KL", "/100000"))
    status = Run(tmp_path).status()
    assert (status["state"], status["checkpoint_step"]) == ("stopped", status["step"])


def test_a_failed_run_exits_with_1(tmp_path):
    command = [REINS, "train", "offline", "--out", tmp_path, "--set", "steps=100000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        status = Run(process.stdout.readline().strip()).wait_for(lambda status: status["step"] > 0)
        os.kill(status["ranks"][1]["pid"], signal.SIGKILL)
        assert "Rank 1 was killed" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_export_picks_the_best_step_and_never_writes_over_files(tmp_path):
    run = Run(tmp_path / "run").train({"steps": 10, "eval.every": 5, "checkpoint.every": 5})
    run.resume({"steps": 20, "rewards.0.weight": -1})
    assert "step 10" in reins("export", run.folder, "--out", tmp_path / "best", "--step", "best").stderr
    assert (
        "5, 10, 15, 20" in reins("export", run.folder, "--out", tmp_path / "x", "--step", 7, expect=2).stderr
    )
    assert "not an empty folder" in reins("export", run.folder, "--out", tmp_path / "best", expect=2).stderr

    # The export is a model to train from, and a run notices if its model is swapped.
    chained = Run(tmp_path / "chained").train({"steps": 1, "policy.model": tmp_path / "best"})
    assert chained.metrics(0)["eval/reward/mean"] > 2 * run.metrics(0)["eval/reward/mean"]
    reins("export", run.folder, "--out", tmp_path / "last")
    (tmp_path / "last" / "model.safetensors").replace(tmp_path / "best" / "model.safetensors")
    assert "have changed" in chained.resume({"steps": 2}, expect=2).stderr


def test_a_run_outlives_a_move_of_its_model_but_not_an_edit_of_its_seed(job, tmp_path):
    model = shutil.copytree(job["policy.model"], tmp_path / "model")
    run = Run(tmp_path / "run").train({"steps": 1, "policy.model": model})
    moved = model.rename(tmp_path / "moved")
    (tmp_path / "empty").mkdir()
    folder = (tmp_path / "empty").stat().st_ino
    assert "--model" in reins("export", run.folder, "--out", tmp_path / "empty", expect=2).stderr
    reins("export", run.folder, "--out", tmp_path / "empty", "--model", moved)
    assert (tmp_path / "empty" / "model.safetensors").exists() and (
        tmp_path / "empty"
    ).stat().st_ino == folder

    assert "cannot change" in run.resume({"steps": 2, "policy.model": tmp_path / "empty"}, expect=2).stderr
    run.resume({"steps": 2, "policy.model": moved})
    (run.folder / "config.json").write_text(json.dumps(run.json("config.json") | {"seed": 5}))
    assert "error: seed" in run.resume({"steps": 3}, expect=2).stderr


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


def test_rule_rewards_have_their_hand_worked_values():
    rewards = [
        {"name": "any", "type": "regex", "pattern": "go+d"},
        {"name": "count", "type": "regex", "pattern": "go+d", "measure": "count", "input": "prompt+response"},
        {"name": "share", "type": "regex", "pattern": "é+", "measure": "share", "weight": 0},
        {"name": "characters", "type": "length", "weight": 0.5},
        {"name": "words", "type": "length", "unit": "words", "target": 5},
    ]
    lines = [{"prompt": "good ", "response": "god éé bad"}, {"prompt": "good", "response": ""}]
    assert answers("score", "offline", *set_flags({"rewards": rewards}), lines=lines) == [
        {"reward": 6, "rewards": {"any": 1, "count": 2, "share": 0.2, "characters": 10, "words": -2}},
        {"reward": -4, "rewards": {"any": 0, "count": 1, "share": 0, "characters": 0, "words": -5}},
    ]


@pytest.mark.parametrize(
    "command, line, cause",
    [
        ("tokenize", {"txt": "a"}, '"text" is missing'),
        ("logprobs", {"ids": [1, 257]}, "from 0 to 256"),
        ("logprobs", {"text": "a" * 1025}, "1025 tokens"),
    ],
)
def test_a_bad_input_line_is_named(command, line, cause):
    done = reins(command, "--model", "builtin:tiny", lines=[{"text": "ok"}, line], expect=2)
    assert "input line 2" in done.stderr and cause in done.stderr
    assert json.loads(done.stdout)["ids"] == [111, 107]


@pytest.mark.parametrize("page", ["settings", "metrics"])
def test_the_reference_pages_are_current(page):
    assert (ROOT / "docs" / f"{page}.md").read_text() == reins("reference", page).stdout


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
    ]
    runs = [
        Run(tmp_path / str(n)).train({"steps": 1, "devices.ranks": 1} | job) for n, job in enumerate(jobs)
    ]
    recorded = {name.removeprefix("eval/") for run in runs for name in run.metrics(1)} - {
        "step",
        "reward/letters",
    }
    rows = reins("reference", "metrics").stdout.split("\n| `")[1:]
    assert recorded == {row.split("`")[0] for row in rows}
