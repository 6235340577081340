"""Each limit of the sandbox, and the Python tool. Every program here ends by itself if its limit fails."""

import importlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

import pytest
from programs import ROOT, is_alive, wait_until

MODULES = ROOT / "resources" / "python"


def load(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(MODULES)
        patch.setattr(sys, "dont_write_bytecode", True)
        return importlib.import_module(name)


@pytest.fixture(scope="module")
def sandbox():
    return load("reins_sandbox")


@pytest.fixture(scope="module")
def tool():
    return load("reins_python_tool")


@pytest.fixture
def run(sandbox):
    return lambda program, **limits: sandbox.run(program, sandbox.Limits(**{"seconds": 60} | limits))


def last_error(outcome):
    return outcome.stderr.decode().splitlines()[-1]


def tool_command(interpreter, code):
    caller = f"import sys; sys.path[0] = {str(MODULES)!r}; from reins_python_tool import python"
    return [interpreter, "-B", "-c", f"{caller}; print(python({code!r}))"]


def descendants(pid):
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(stat.read_text().rpartition(") ")[2].split()[1]) == pid:
                children.append(int(stat.parent.name))
    return children + [each for child in children for each in descendants(child)]


def test_a_server_on_this_machine_cannot_be_reached(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        outcome = run(f"import socket; socket.create_connection({server.getsockname()}, 1)")
        assert last_error(outcome).startswith("PermissionError")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_users_files_variables_and_descriptors_are_not_there(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "private")
    with open(tmp_path / "notes", "w") as notes:
        os.set_inheritable(notes.fileno(), True)
        paths = [notes.name, str(ROOT / "README.md"), "/etc/passwd", "/proc"]
        outcome = run(
            f"import os\nprint([p for p in {paths} if os.path.exists(p)], 'MY_TOKEN' in os.environ)\n"
            f"print([d for d in range(3, 1024) if os.path.exists(d)])"
        )
    assert outcome.stdout == b"[] False\n[]\n"


def test_only_a_private_tmp_can_be_written(run):
    for folder in ("/", "/dev", "/sandbox", os.path.dirname(os.__file__)):
        assert "Read-only" in last_error(run(f"open('{folder}/reins-test', 'x')"))
    name = f"/tmp/reins-sandbox-test-{os.getpid()}"
    assert run(f"open('{name}', 'w').write('a')").status == 0
    assert not os.path.exists(name)
    assert last_error(run(f"open('{name}')")).startswith("FileNotFoundError")


def test_an_environment_in_a_private_project_shows_only_its_packages(tmp_path):
    venv.create(tmp_path, symlinks=True)
    next(tmp_path.glob("lib/*/site-packages")).joinpath("mine.py").write_text("value = 7")
    private = [tmp_path / name for name in ("train.jsonl", "lib/keys.py", "bin/deploy")]
    for file in private:
        file.touch()
    tmp_path.chmod(0o700)
    code = f"import mine, os; mine.value, any(map(os.path.exists, {list(map(str, private))}))"
    assert subprocess.check_output(tool_command(tmp_path / "bin/python", code)) == b"(7, False)\n"


def test_time_is_limited_even_if_the_program_closes_its_output(run):
    outcome = run("import os, time; os.close(1); os.close(2); time.sleep(20)", seconds=0.2)
    assert (outcome.exceeded, outcome.status) == ("time", 128 + signal.SIGKILL)


def test_memory_is_limited_and_the_limit_cannot_be_raised(run):
    assert run("bytearray(20 << 20)", memory_bytes=100 << 20).status == 0
    assert last_error(run("bytearray(120 << 20)", memory_bytes=100 << 20)) == "MemoryError"
    raised = run("import resource as r; r.setrlimit(r.RLIMIT_AS, (2 << 30, 2 << 30))")
    assert "not allowed to raise" in last_error(raised)
    # The address space does not count such a file.
    assert last_error(run("import os; os.memfd_create('a')")).startswith("PermissionError")


@pytest.mark.parametrize(
    "start",
    [
        "os.fork()",
        "subprocess.run([sys.executable, '-V'])",
        "os.posix_spawn(sys.executable, ['a', '-V'], {})",
    ],
)
def test_no_second_process_starts(run, start):
    assert last_error(run(f"import os, subprocess, sys; {start}")).startswith("PermissionError")


def test_threads_are_limited_whoever_runs_reins(run):
    outcome = run(
        "import threading, time\n"
        "for count in range(2, 12):\n"
        "    threading.Thread(target=time.sleep, args=[30], daemon=True).start()\n"
        "    print(count, end=' ')",
        threads=4,
    )
    assert (outcome.stdout, last_error(outcome)) == (b"2 3 4 ", "RuntimeError: can't start new thread")


def test_written_files_are_limited_in_size_and_number(run):
    program = "for name in 'abc':\n    with open(name, 'wb') as f: f.write(bytes(400_000))\n    print(name)"
    outcome = run(program, file_bytes=1 << 20)
    assert outcome.stdout == b"a\nb\n" and "No space left" in last_error(outcome)
    many = "import time\nfor n in range(200): open(str(n), 'w').close()\ntime.sleep(20)"
    assert run(many, files=100).exceeded == "files"


def test_output_is_limited(run):
    outcome = run("import os; os.write(2, bytes(600)); os.write(1, bytes(100_000))", output_bytes=1000)
    assert (outcome.exceeded, len(outcome.stdout + outcome.stderr)) == ("output", 1000)


def test_the_program_ends_when_its_caller_is_killed():
    code = "import time; open('started', 'w'); time.sleep(30)"

    def processes():
        found = descendants(caller.pid)
        return found if any(os.path.exists(f"/proc/{pid}/root/tmp/started") for pid in found[1:]) else []

    with subprocess.Popen(tool_command(sys.executable, code)) as caller:
        inside = wait_until(processes)
        caller.kill()
    wait_until(lambda: not any(map(is_alive, inside)), seconds=20)


def test_without_bubblewrap_nothing_runs(sandbox, run, tmp_path, monkeypatch):
    program = f"open('{tmp_path}/ran', 'w')"
    echo = f"#!{shutil.which('sh')}\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(sandbox.SandboxError, match="Install the package bubblewrap"):
        run(program)
    (tmp_path / "bwrap").write_text(echo)
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(sandbox.SandboxError, match=r"No permissions to create.*allow user namespaces"):
        run(program)
    refused = subprocess.run(tool_command(sys.executable, program), capture_output=True, check=False)
    assert b"SettingError" in refused.stderr and b"No permissions" in refused.stderr
    assert not (tmp_path / "ran").exists()


def test_the_tool_returns_output_a_last_value_or_the_traceback(tool):
    assert tool.python("x = 'é'\nprint(x)\n6 * 7") == "é\n42"
    assert tool.python("x").endswith("NameError: name 'x' is not defined")
    failed = tool.python("print('a')\n1 / 0")
    assert failed.startswith('a\nTraceback (most recent call last):\n  File "<code>", line 2')
    assert "sandbox" not in failed


def test_the_tool_says_why_a_program_was_stopped(tool, sandbox, monkeypatch):
    assert tool.python("import os; print('a'); os.abort()") == "The program was stopped: it got signal 6.\na"
    monkeypatch.setattr(tool, "LIMITS", sandbox.Limits(seconds=0.2))
    assert tool.python("import time; time.sleep(20)") == "The program was stopped: it ran for over 0.2 s."
