"""`reins --host NAME download` over a link that fails."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from programs import ONE_STEP, REINS, Run, printed_rows, reins, set_flags, wait_until

pytestmark = pytest.mark.slow


class Link:
    def __init__(self, folder):
        self.folder = folder

    def download(self, *arguments, faults=(), expect=0):
        (self.folder / "faults").write_text(json.dumps(faults))
        (self.folder / "sent").write_text("")
        return reins("--host", "box", "download", *arguments, expect=expect)

    def sent(self):
        return [int(size) for size in (self.folder / "sent").read_text().split()]

    def program(self, name, script):
        file = self.folder / "bin" / name
        file.unlink(missing_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def offer(self, files):
        """Replaces the host's `reins` with one that lists these files."""
        lines = [
            {"type": "reins-remote", "protocol": 2, "sends": True},
            {"type": "ready"},
            {"run": "/runs/a", "files": files},
        ]
        (self.folder / "lines").write_text("".join(json.dumps(line) + "\n" for line in lines))
        self.program("reins", 'cat "$LINK/lines"; cat >/dev/null')


@pytest.fixture
def link(tmp_path, monkeypatch):
    link = Link(tmp_path / "link")
    for folder in ("bin", "home"):
        (link.folder / folder).mkdir(parents=True)
    link.program("ssh", f'exec "{sys.executable}" -S "{Path(__file__).with_name("stand_in_ssh.py")}" "$@"')
    (link.folder / "bin" / "reins").symlink_to(REINS)
    monkeypatch.setenv("PATH", f"{link.folder / 'bin'}:{os.environ['PATH']}")
    for name, folder in {"LINK": "link", "XDG_DATA_HOME": "data", "XDG_CONFIG_HOME": "config"}.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    return link


def train_on_host(folder, settings):
    flags = set_flags(ONE_STEP | {"generation.max_new_tokens": 4} | settings)
    reins("train", "offline", "--out", folder, *flags, env={"XDG_DATA_HOME": str(folder.parent / "data")})
    return Run(folder)


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    return train_on_host(tmp_path_factory.mktemp("host") / "far", {"steps": 2, "checkpoint.every": 1})


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def records_and_checkpoints(folder):
    kept = ("checkpoints/", "metrics", "samples", "events", "config.json", "manifest.json", "logs/")
    return {name: content for name, content in contents(folder).items() if name.startswith(kept)}


def shard_size(run):
    return (run.checkpoint(1) / "part-0.safetensors").stat().st_size


def test_a_run_arrives_whole_over_a_link_that_drops_in_the_middle_of_files(link, far, tmp_path):
    cut = {"cut": shard_size(far) * 2 // 3}
    updates = printed_rows(link.download(far.folder, "--json", faults=[cut, {"down": True}, cut]))
    out = tmp_path / "data" / "reins" / "runs" / "far"
    assert (updates[-1]["state"], updates[-1]["out"]) == ("done", str(out))
    assert "reconnecting" in [update["state"] for update in updates]
    assert records_and_checkpoints(out) == records_and_checkpoints(far.folder)
    assert len(link.sent()) == 3 and sum(link.sent()) < updates[-1]["total_bytes"] + 20_000
    assert os.listdir(out.parent) == ["far"]
    assert [run["state"] for run in json.loads(reins("list", "--json").stdout)] == ["finished"]


def test_a_download_that_gave_up_shows_nothing_and_continues_later(link, far, tmp_path):
    out, cut = tmp_path / "here" / "copy", shard_size(far) * 3 // 2
    failed = link.download(far.folder, "--out", out, "--timeout", "0", faults=[{"cut": cut}], expect=3)
    assert "continues from there" in failed.stderr
    assert not out.exists() and json.loads(reins("list", "--json").stdout) == []
    assert link.download(far.folder, "--out", out).stdout == f"{out}\n"
    assert records_and_checkpoints(out) == records_and_checkpoints(far.folder)
    assert link.sent()[0] < sum(map(len, contents(out).values())) - cut + 20_000
    assert os.listdir(out.parent) == ["copy"]


def test_a_damaged_byte_is_noticed_and_fetched_again(link, far, tmp_path):
    link.download(far.folder, "--out", tmp_path / "copy", faults=[{"flip": shard_size(far) // 2}])
    assert records_and_checkpoints(tmp_path / "copy") == records_and_checkpoints(far.folder)


def test_a_model_equals_its_export_and_none_stays_on_the_host(link, far, tmp_path):
    reins("export", far.folder, "--step", "1", "--out", tmp_path / "export")
    before = set(far.folder.rglob("*"))
    size = sum(map(len, contents(tmp_path / "export").values()))
    link.download(f"{far.folder}@1", "--out", tmp_path / "model", faults=[{"cut": size // 2}])
    assert contents(tmp_path / "model") == contents(tmp_path / "export")
    assert sum(link.sent()) < size + 20_000
    wait_until(lambda: set(far.folder.rglob("*")) == before)
    assert "no checkpoint of step 7" in link.download(f"{far.folder}@7", expect=2).stderr


def test_a_live_run_arrives_as_a_stopped_one(link, live, tmp_path):
    run = live(**{"batch.prompts": 4, "devices.ranks": 1, "checkpoint.every": 1, "checkpoint.keep": 1})
    assert "continues on the host" in link.download(run.folder, "--out", tmp_path / "copy").stderr
    copy = Run(tmp_path / "copy")
    status = copy.status()
    assert (status["state"], status["pid"], run.status()["state"]) == ("stopped", 0, "running")
    assert (
        (run.folder / "metrics.jsonl").read_bytes().startswith((copy.folder / "metrics.jsonl").read_bytes())
    )
    assert copy.records("metrics")[-1]["step"] >= max(status["step"], status["checkpoint_step"])
    reins("export", copy.folder, "--out", tmp_path / "model")


def test_a_downloaded_run_exports_without_the_host_and_its_code_is_not_trusted(link, far, tmp_path, write):
    host = tmp_path / "host"
    reins("export", far.folder, "--out", host / "start")
    reward = write("host/reward.py", "def f(completions): return [len(text) for text in completions]\n")
    settings = {"policy.model": host / "start", "rewards": [{"type": "python", "file": reward}]}
    run = train_on_host(host / "run", settings | {"policy.lora": {"rank": 2}})
    reins("export", run.folder, "--merge", "--out", tmp_path / "there")
    link.download(run.folder, "--out", tmp_path / "copy")
    shutil.rmtree(host)
    reins("export", tmp_path / "copy", "--merge", "--out", tmp_path / "here")
    assert contents(tmp_path / "here") == contents(tmp_path / "there")
    assert "--trust" in reins("resume", tmp_path / "copy", "--set", "steps=2", expect=2).stderr


def test_the_users_files_are_never_replaced(link, far, write):
    mine = write("mine/config.json", "mine")
    for out in (mine, mine.parent):
        assert "not an empty folder" in link.download(far.folder, "--out", out, expect=2).stderr
    assert contents(mine.parent) == {"config.json": b"mine"}


@pytest.mark.parametrize("paths", [["../../escaped"], ["a/../../../escaped"], ["ABSOLUTE"], [""], ["a", "a"]])
def test_a_name_that_leaves_the_folder_is_refused(link, tmp_path, paths):
    link.offer([{"path": path.replace("ABSOLUTE", str(tmp_path / "escaped")), "size": 0} for path in paths])
    assert "Nothing was copied" in link.download("a", "--out", tmp_path / "here" / "a", expect=1).stderr
    assert not (tmp_path / "here").exists() and not list(tmp_path.rglob("escaped"))


def test_a_download_that_cannot_fit_does_not_begin(link, tmp_path):
    link.offer([{"path": "weights", "size": 2**60}])
    assert "free" in link.download("a", "--out", tmp_path / "here" / "a", expect=2).stderr
    assert os.listdir(tmp_path / "here") == []


def test_an_unreachable_host_is_reported_at_once(link):
    assert "cannot be reached" in link.download("a", faults=[{"down": True}], expect=3).stderr
    assert "--host" in reins("download", "a", expect=2).stderr


def test_a_run_in_a_private_folder_stays_private_and_its_report_is_written_here(
    link, far, tmp_path, monkeypatch
):
    run = shutil.copytree(far.folder, tmp_path / "home" / "run")
    run.chmod(0o755)
    run.parent.chmod(0o700)
    (run / "linked").symlink_to(run / "config.json")
    assert "linked is a link" in link.download(run, "--out", tmp_path / "copy").stderr
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0

    # The host has another working folder, so a relative name shows which machine wrote the file.
    link.program("reins", f'cd "$LINK/home" && exec "{REINS}" "$@"')
    monkeypatch.chdir(tmp_path)
    page = Path("r.html")
    reins("--host", "box", "report", f"{run}@1", "--out", page)
    assert "run@1" in page.read_text() and page.stat().st_mode & 0o077 == 0
    assert "no run at" in reins("--host", "box", "report", "absent", "--out", page, expect=2).stderr


def test_a_local_file_of_tools_is_listed_on_the_host(link):
    (link.folder / "faults").write_text("[]")
    file = Path(__file__).parents[2] / "environments" / "guessing.py"
    assert "factory: GuessingGame\n" in reins("--host", "box", "tools", file).stdout
