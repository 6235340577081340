"""Reins as `cmake --install` lays it out: how it finds its libraries, `setup`, `doctor` and the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import programs
import pyarrow
import pyarrow.parquet
import pytest
from programs import REINS, ROOT, Run, is_alive, reins


def findings(*flags, expect=0, env=None):
    report = json.loads(reins("doctor", "--json", *flags, expect=expect, env=env).stdout)
    assert report["ok"] == (expect == 0)
    assert all(check["fix"] for check in report["checks"] if check["level"] in ("warning", "error"))
    return {check["name"]: check for check in report["checks"]}


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def wheels():
    """The folders that the build links."""
    found = findings("--quick")
    return {name: Path(found[name]["figures"]["folder"]) for name in ("torch", "pyarrow")}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", REINS.parent.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved since")


@pytest.fixture
def installed(prefix, wheels, tmp_path, monkeypatch):
    """The installed `reins`, for a user who has no library. Their python3 sees only PYTHONPATH."""
    (tmp_path / "path").mkdir()
    (tmp_path / "path" / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (tmp_path / "path" / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'path'}:{os.environ['PATH']}")
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("REINS_LIBTORCH", "REINS_ARROW", "LD_LIBRARY_PATH", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(programs, "REINS", prefix / "bin" / "reins")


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


def test_doctor_sums_across_ranks(installed, wheels, monkeypatch):
    monkeypatch.setenv("REINS_LIBTORCH", str(wheels["torch"]))
    found = findings(env={"CUDA_VISIBLE_DEVICES": ""})
    trial = found["all-reduce"]
    assert (trial["level"], trial["figures"]["backend"], trial["figures"]["ranks"]) == ("ok", "gloo", 2)
    assert trial["figures"]["relative_difference"] < 1e-4
    assert (found["nccl"]["level"], found["nccl"]["figures"]["version"]) == ("skipped", None)
    assert found["pyarrow"]["level"] == "warning" and "reins setup" in found["pyarrow"]["fix"]
    assert found["cpu"]["figures"]["cores"] <= len(os.sched_getaffinity(0))


def test_without_libtorch_every_door_says_how_to_get_it(installed, tmp_path):
    for command in (
        ["check", "offline"],
        ["train", "offline", "--out", tmp_path / "run"],
        ["score", "offline"],
    ):
        refusal = reins(*command, expect=2).stderr
        assert "needs LibTorch" in refusal and "`reins setup`" in refusal
    assert not (tmp_path / "run").exists()
    found = findings(expect=1)
    assert (found["torch"]["level"], found["all-reduce"]["level"]) == ("error", "skipped")
    assert "To fix it: Run `reins setup`" in reins("doctor", expect=1).stdout
    reins("check", "offline", "--for", "1x80GB")


def test_an_unfit_libtorch_is_refused_with_its_fault(installed, wheels, tmp_path):
    def refusal(folder):
        return reins("check", "offline", expect=2, env={"REINS_LIBTORCH": str(folder)}).stderr

    other = tmp_path / "other"
    assert "which is not a folder" in refusal(other)
    other.mkdir()
    assert re.search(r"which lacks lib(torch|c10)", refusal(other))
    (other / "lib").symlink_to(wheels["torch"] / "lib")
    assert "no headers to read its version from" in refusal(other)
    header = other / "include" / "torch" / "csrc" / "api" / "include" / "torch" / "version.h"
    header.parent.mkdir(parents=True)
    header.write_text(
        "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 4\n#define TORCH_VERSION_PATCH 1\n"
    )
    assert "which is version 2.4.1" in refusal(other)


def test_setup_remembers_the_packages_of_the_users_python(installed, wheels, tmp_path):
    if not (wheels["torch"] / "__init__.py").exists():
        pytest.skip("This LibTorch is no Python package.")
    theirs = {"PYTHONPATH": ":".join(str(folder.parent) for folder in wheels.values())}
    reins("check", "offline", env=theirs)
    reins("check", "offline", expect=2)
    assert reins("setup", env=theirs).stdout.count("now remembered") == 2
    reins("check", "offline")
    assert not list(tmp_path.glob("XDG_CACHE_HOME/reins/torch-*"))


def write_wheel(folder, name, version, files=None, metadata=()):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for place, file in (files or {}).items():
            wheel.write(file, place)
        about = f"{name}-{version}.dist-info"
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
        wheel.writestr(f"{about}/METADATA", "".join(f"{line}\n" for line in lines))
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")


def test_setup_fetches_with_pip(installed, wheels, tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"prompt": ["Hello"]}), tmp_path / "rows.parquet")
    assert "needs Arrow" in reins("data", tmp_path / "rows.parquet", expect=2).stderr
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    setup = ["setup", "--only", "pyarrow", "--python"]
    assert "--python" in reins(*setup, tmp_path / "absent", expect=2, env=offline).stderr
    assert "pip could not install pyarrow==" in reins(*setup, sys.executable, expect=1, env=offline).stderr

    version = findings("--quick", expect=1)["pyarrow"]["figures"]["version"]
    libraries = [*wheels["pyarrow"].glob("libarrow.so.*"), *wheels["pyarrow"].glob("libparquet.so.*")]
    write_wheel(tmp_path, "pyarrow", version, {f"pyarrow/{file.name}": file for file in libraries})
    assert str(tmp_path / "XDG_CACHE_HOME") in reins(*setup, sys.executable, env=offline).stdout
    assert json.loads(reins("data", tmp_path / "rows.parquet").stdout) == {"prompt": "Hello"}


@pytest.fixture
def torch_alone(installed, wheels, tmp_path):
    """A private environment with links to the CPU half of the torch wheel, and nothing else."""
    if not (wheels["torch"].parent / "nvidia" / "cu13").exists():
        pytest.skip("This LibTorch is no wheel for CUDA 13.")
    version = findings("--quick", expect=1)["torch"]["figures"]["version"]
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = tmp_path / "XDG_CACHE_HOME" / "reins" / f"torch-{version}" / "lib" / python / "site-packages"
    (packages / "torch" / "lib").mkdir(parents=True)
    for name in ("libtorch_cpu.so", "libc10.so", "libgomp.so.1"):
        (packages / "torch" / "lib" / name).symlink_to(wheels["torch"] / "lib" / name)
    return packages, version


def test_setup_for_the_cpu_fetches_two_cuda_libraries_and_a_plain_setup_the_rest(
    torch_alone, wheels, tmp_path
):
    packages, version = torch_alone
    extras = {"cudart": ["libcudart.so.13"], "cupti": ["libcupti.so.13"], "cublas": []}
    needs = ["Requires-Dist: cuda-toolkit[cublas,cudart,cupti]==1; platform_system == 'Linux'"]
    header = "torch/include/torch/headeronly/version.h"
    write_wheel(tmp_path, "torch", version, {header: wheels["torch"].parent / header}, needs)
    offers = [f"Provides-Extra: {name}\nRequires-Dist: {name}; extra == '{name}'" for name in extras]
    for toolkit in ("1", "2"):
        write_wheel(tmp_path, "cuda_toolkit", toolkit, metadata=offers)
    for name, libraries in extras.items():
        places = [f"nvidia/cu13/lib/{library}" for library in libraries]
        write_wheel(tmp_path, name, "1", {place: wheels["torch"].parent / place for place in places})

    def setup(*flags):
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
        reins("setup", "--only", "torch", "--python", sys.executable, *flags, env=offline)
        return {folder.stem for folder in packages.glob("*.dist-info") if folder.name.startswith("cu")}

    assert setup("--cpu") == {"cuda_toolkit-1", "cudart-1", "cupti-1"}
    assert "without the CUDA libraries" in findings("--quick")["torch"]["message"]
    Run(tmp_path / "run").train({"steps": 1, "devices.ranks": 1, "data.eval": None})
    assert "cublas-1" in setup()


def test_a_gpu_whose_libraries_are_missing_is_told_of(torch_alone, wheels, tmp_path, monkeypatch):
    packages, _ = torch_alone
    (packages / "torch" / "include").symlink_to(wheels["torch"] / "include")
    (tmp_path / "libcuda.so.1").symlink_to(REINS.parent.parent / "tests" / "libstand_in_driver.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    for name in ("libcudart.so.13", "libcupti.so.13"):
        (tmp_path / name).symlink_to(wheels["torch"].parent / "nvidia" / "cu13" / "lib" / name)
    found = findings("--quick")
    assert "gpu 0" not in found and "`reins setup` without --cpu" in found["driver"]["fix"]
    refusal = reins("check", "offline", "--set", "devices.type=cuda", expect=2).stderr
    assert "CUDA libraries are missing" in refusal and "lacks lib" in refusal

    shutil.rmtree(packages)
    packages.symlink_to(wheels["torch"].parent)
    assert findings("--quick")["gpu 0"]["figures"]["total_bytes"] == 80e9
    reins("check", "offline", "--set", "devices.type=cuda", "--set", "devices.ranks=1")


def with_rank_script(script, folder, monkeypatch):
    (folder / "bin").mkdir()
    (folder / "share").symlink_to(REINS.parent.parent / "share")
    monkeypatch.setattr(programs, "REINS", Path(shutil.copy(REINS, folder / "bin")))
    (folder / "bin" / "reins-rank").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / "reins-rank").chmod(0o755)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_doctor_gives_up_on_ranks_that_hang_and_ends_them(tmp_path, monkeypatch):
    with_rank_script(f"echo $$ >>'{tmp_path}/pids'; exec cat <&3 >/dev/null", tmp_path, monkeypatch)
    trial = findings("--timeout", 2, expect=1)["all-reduce"]
    assert "did not finish in time" in trial["message"] and "--timeout" in trial["fix"]
    assert not any(map(is_alive, (tmp_path / "pids").read_text().split()))


def test_doctor_finds_a_wrong_sum(tmp_path, monkeypatch):
    # One of the two ranks brings another share than it should.
    altered = ROOT / "tests/control/altered_rank.py"
    rank = REINS.with_name("reins-rank")
    other = programs.ROOT / "resources" / "prompts" / "answers-eval.jsonl"
    with_rank_script(
        f"""exec '{sys.executable}' '{altered}' '{rank}' 1 data train '"{other}"'""", tmp_path, monkeypatch
    )
    trial = findings(expect=1)["all-reduce"]
    assert trial["level"] == "error" and trial["figures"]["relative_difference"] > 1e-3


def test_doctor_names_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    runs = findings("--quick", expect=1, env={"REINS_RUNS": str(tmp_path / "file" / "runs")})["runs"]
    assert "cannot be written" in runs["message"] and "REINS_RUNS" in runs["fix"]


def commands_in_help():
    listing = reins("--help").stdout.split("Subcommands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  ([a-z][-a-z]*)", listing, re.MULTILINE)
    assert {"train", "doctor"} < set(names)
    return names


def test_the_man_page_has_every_command_and_flag(prefix):
    page = prefix / "share" / "man" / "man1" / "reins.1"
    text = output_of("man", "--warnings", "-l", page, env=os.environ | {"LC_ALL": "C", "MANWIDTH": "2000"})
    for command in commands_in_help():
        usage = " ".join(re.findall(rf"^ +reins {command}\b.*", text, re.MULTILINE))
        flags = re.findall(r"^  (--[-a-z]+)", reins(command, "--help").stdout, re.MULTILINE)
        assert usage and all(flag in usage for flag in flags), command


# zsh's own functions need a terminal, so two stand in for them.
COMPLETERS = {
    "bash": """source "$0/share/bash-completion/completions/reins"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _reins; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """words=("$@") CURRENT=$# PREFIX=${@[-1]}
        fpath=("$0/share/zsh/vendor-completions"); autoload _reins
        compadd() { shift ${@[(i)--]}; print -rl -- ${(M)@:#$PREFIX*} }; _files() { print -rl -- $PREFIX*(N) }
        typeset -A compstate; _reins; true""",
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_a_shell_completes_commands_flags_presets_settings_and_runs(prefix, tmp_path, shell):
    def offers(line):
        words = [shell, "-c", COMPLETERS[shell], prefix, *line.split(" ")]
        return set(
            output_of(*words, cwd=tmp_path, env=os.environ | {"REINS_RUNS": str(tmp_path / "z")}).split()
        )

    (tmp_path / "z" / "monday").mkdir(parents=True)
    (tmp_path / "z" / "monday" / "manifest.json").touch()
    (tmp_path / "own.yaml").touch()
    assert offers("reins ") == set(commands_in_help())
    assert offers("reins queue ") == {"add", "list", "remove"}
    assert offers("reins train o") == {"offline", "own.yaml"}
    assert offers("reins train offline --de") == {"--detach"}
    assert offers("reins queue add offline --set batch.mi") == {"batch.mini=", "batch.micro="}
    assert offers("reins logprobs --device c") == {"cpu", "cuda"}
    assert offers("reins status m") == {"monday"}


def test_pip_installs_the_trl_callback_from_there(prefix, tmp_path):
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
