"""`reins doctor` tests the ranks and the folders."""

import os
import sys

import programs
import pytest
from installation import findings
from programs import REINS, ROOT, is_alive

pytestmark = pytest.mark.slow

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_doctor_sums_across_ranks(installed, wheels, monkeypatch):
    monkeypatch.setenv("REINS_LIBTORCH", str(wheels["torch"]))
    found = findings(env=NO_GPU)
    all_reduce = found["all-reduce"]
    assert (all_reduce["level"], all_reduce["figures"]["backend"], all_reduce["figures"]["ranks"]) == (
        "ok",
        "gloo",
        2,
    )
    assert all_reduce["figures"]["relative_difference"] < 1e-4
    assert (found["nccl"]["level"], found["nccl"]["figures"]["version"]) == ("skipped", None)
    assert found["pyarrow"]["level"] == "warning" and "reins setup" in found["pyarrow"]["fix"]
    assert found["cpu"]["figures"]["cores"] <= len(os.sched_getaffinity(0))


def test_doctor_gives_up_on_ranks_that_hang_and_ends_them(rank_script, tmp_path):
    rank_script(f"echo $$ >>'{tmp_path}/pids'; exec cat <&3 >/dev/null")
    all_reduce = findings("--timeout", 2, expect=1, env=NO_GPU)["all-reduce"]
    assert "did not finish in time" in all_reduce["message"] and "--timeout" in all_reduce["fix"]
    assert not any(map(is_alive, (tmp_path / "pids").read_text().split()))


def test_doctor_finds_a_wrong_sum(rank_script):
    # One of the two ranks contributes the wrong gradient.
    altered = ROOT / "tests/control/altered_rank.py"
    rank = REINS.with_name("reins-rank")
    other = programs.ROOT / "resources" / "prompts" / "answers-eval.jsonl"
    rank_script(f"""exec '{sys.executable}' '{altered}' '{rank}' 1 data train '"{other}"'""")
    all_reduce = findings(expect=1, env=NO_GPU)["all-reduce"]
    assert all_reduce["level"] == "error" and all_reduce["figures"]["relative_difference"] > 1e-3


def test_doctor_names_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    runs = findings("--quick", expect=1, env={"REINS_RUNS": str(tmp_path / "file" / "runs")})["runs"]
    assert "cannot be written" in runs["message"] and "REINS_RUNS" in runs["fix"]
