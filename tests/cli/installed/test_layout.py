"""What `cmake --install` lays out works from any prefix."""

import re
import subprocess
import sys

import programs
import pytest
from installation import output_of
from programs import Run

pytestmark = pytest.mark.slow


def test_no_installed_program_has_a_path_of_the_build(prefix):
    binaries = [prefix / "bin" / name for name in ("reins", "reins-rank", "reins-parquet")]
    for file in [*binaries, *prefix.glob("lib/reins/*.so")]:
        assert not re.search("RPATH|RUNPATH", output_of("readelf", "--dynamic", file))


def test_it_trains_and_a_python_reward_keeps_the_users_library_path(installed, wheels, tmp_path, monkeypatch):
    monkeypatch.setenv("REINS_LIBTORCH", str(wheels["torch"]))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    (tmp_path / "reward.py").write_text(
        "import os\ndef reward(completions, **rest):\n"
        f"    return [float(os.environ['LD_LIBRARY_PATH'] == {str(tmp_path)!r})] * len(completions)\n"
    )
    rewards = [{"type": "python", "file": tmp_path / "reward.py", "workers": 1}]
    run = Run(tmp_path / "run").train({"steps": 1, "devices.ranks": 1, "rewards": rewards})
    assert run.metrics(1)["reward/mean"] == 1


def test_pip_installs_the_trl_callback_from_the_prefix(prefix, tmp_path):
    archive = prefix / "share" / "reins" / "reins-watch.tar.gz"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path, archive], check=True, timeout=120)
    sources = {file.name for file in (programs.ROOT / "python" / "reins_watch").glob("*.py")}
    assert {file.name for file in (tmp_path / "reins_watch").glob("*.py")} == sources


def test_the_desktop_files_are_valid(prefix):
    entry = prefix / "share" / "applications" / "reins-gui.desktop"
    if not (prefix / "bin" / "reins-gui").exists():
        pytest.skip("This build has no window.")
    assert output_of("desktop-file-validate", entry) == ""
    (about,) = (prefix / "share" / "metainfo").iterdir()
    output_of("appstreamcli", "validate", "--no-net", about)
    icon = re.search("^Icon=(.*)", entry.read_text(), re.MULTILINE)[1]
    assert (prefix / "share" / "icons" / "hicolor" / "scalable" / "apps" / f"{icon}.svg").exists()
