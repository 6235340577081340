"""`reins train`, as a user or a script sees it."""

import json
import os
import pty
import select
import signal
import subprocess

import pytest
from programs import REINS, Run, reins, set_flags


@pytest.mark.slow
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
        ({"devices.type": "cuda", "devices.ranks": 200}, "devices.", "devices.type"),
        ({"policy.model": "nobody/nothing"}, "policy.model", "HF_HUB_OFFLINE"),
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


@pytest.mark.slow
def test_prompts_that_cannot_be_used_are_skipped_and_counted(tmp_path):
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


@pytest.mark.slow
def test_a_folder_that_holds_a_run_is_refused_and_left_alone(tmp_path):
    run = Run(tmp_path).train({"steps": 1})
    before = run.records("events")
    assert "already holds a run" in reins("train", "offline", "--out", tmp_path, expect=2).stderr
    assert run.records("events") == before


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
