"""Runs untrusted Python under bubblewrap: one process, with no network and none of the user's files.

As a script, it tries the sandbox for `reins doctor`, and prints {} or {"message", "fix"}.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import select
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from reins_seccomp import system_call_filter

NOBODY = 65534
START_SECONDS = 30
POLL_SECONDS = 0.05
SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"),
    *("/etc/ld.so.cache", "/etc/alternatives", "/usr/share/zoneinfo"),
)
NAMESPACES_FIX = (
    "Use bubblewrap 0.7 or later, and allow user namespaces: user.max_user_namespaces must be above 0, "
    "AppArmor needs a profile for bwrap, and Docker needs --security-opt seccomp=unconfined and "
    "--security-opt apparmor=unconfined."
)


class SandboxError(Exception):
    """The sandbox did not start, so the program has not run."""

    def __init__(self, cause: str, fix: str) -> None:
        self.message = f"The sandbox cannot start: {cause.rstrip('.')}."
        self.fix = fix
        super().__init__(f"{self.message} {fix}")


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    memory_bytes: int = 1 << 30
    threads: int = 16
    file_bytes: int = 64 << 20  # all files together
    files: int = 10_000
    output_bytes: int = 1 << 20  # stdout and stderr together


@dataclass
class Outcome:
    stdout: bytes
    stderr: bytes
    status: int  # 128 + N after signal N
    exceeded: str  # "time", "output" or "files", if the program was stopped for that


@functools.lru_cache(maxsize=None)
def interpreter_mounts() -> tuple[str, ...]:
    """Shows this interpreter and its libraries, but nothing else of the folders that hold them."""
    program = os.path.realpath(sys.executable)
    wanted = {
        *SYSTEM_PATHS,
        program,
        os.path.join(sys.prefix, "pyvenv.cfg"),
        os.path.join(sys.base_prefix, "lib"),
        os.path.dirname(os.__file__),
        sysconfig.get_path("purelib"),
        *site.getsitepackages(),
    }
    wanted |= {os.path.realpath(path) for path in wanted}
    shown: list[Path] = []
    arguments: list[str] = []

    def add(option: str, source: str, path: Path) -> None:
        if path in shown or any(parent in shown for parent in path.parents):
            return
        shown.append(path)
        # Parents that bubblewrap creates by itself are closed to other users.
        arguments.extend(["--dir", str(path.parent), option, source, str(path)])

    for name in sorted(filter(os.path.exists, wanted)):
        add("--ro-bind", name, Path(name))
    add("--symlink", program, Path(sys.executable))
    return tuple(arguments)


def sandbox_variables() -> dict[str, str]:
    return {
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",  # the same program gives the same result
        # Thread pools and their arenas would use up the limits.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
        # The loader finds an interpreter's own libraries through /proc, which the sandbox lacks.
        "LD_ORIGIN_PATH": os.path.dirname(os.path.realpath(sys.executable)),
        "LD_LIBRARY_PATH": os.path.join(sys.base_prefix, "lib"),
    }


def must_leave_root() -> bool:
    """The kernel exempts root from the limit on threads. A container with one user has no real root."""
    if os.getuid() != 0:
        return False
    ranges = [map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()]
    return any(first <= NOBODY < first + count for first, _, count in ranges)


class Sandbox:
    """One running program. Leaving the `with` block ends it, and its files go with it.

    `files` are modules that the program can import. `descriptors` stay open in it, under the same numbers.
    """

    def __init__(
        self,
        program: str,
        limits: Limits,
        stdin: str = "",
        files: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        self.limits = limits
        self.init_pid = 0  # of the sandbox's first process. When that ends, the kernel ends the rest
        self.process: subprocess.Popen[bytes] | None = None
        launcher = Path(__file__).with_name("reins_confined.py").read_text(encoding="utf-8")
        sources = {**(files or {}), "main.py": program, "confined.py": launcher}
        contents = {"/dev/stdin": stdin, **{f"/sandbox/{name}": text for name, text in sources.items()}}
        try:
            self.start(contents, descriptors)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise SandboxError(str(error), NAMESPACES_FIX) from None
            raise

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, contents: Mapping[str, str], descriptors: Sequence[int]) -> None:
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise SandboxError("bwrap is not on the PATH", "Install the package bubblewrap.")
        rules = system_call_filter(os.uname().machine)
        if rules is None:
            raise SandboxError(f"it does not support {os.uname().machine}", "Use x86-64 or ARM64.")
        leaves_root = must_leave_root()
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            passed = list(descriptors)

            def data(content: bytes) -> str:
                file = theirs.enter_context(tempfile.TemporaryFile())
                file.write(content)
                file.seek(0)
                passed.append(file.fileno())
                return str(file.fileno())

            def pipe(we_read: bool) -> tuple[int, str]:
                our_end, their_end = os.pipe()[:: 1 if we_read else -1]
                ours.callback(os.close, our_end)
                theirs.callback(os.close, their_end)
                passed.append(their_end)
                return our_end, str(their_end)

            info, their_info = pipe(we_read=True)
            ready, their_ready = pipe(we_read=True)
            command = [bwrap, "--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]
            command += ["--hostname", "sandbox", "--cap-drop", "ALL", "--seccomp", data(rules)]
            command += ["--info-fd", their_info]
            if leaves_root:
                mapped, their_mapped = pipe(we_read=False)
                command += ["--userns-block-fd", their_mapped]
                command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
            command += self.file_system()
            for path, text in contents.items():
                command += ["--file", data(text.encode(errors="replace")), path]
            for name, value in sandbox_variables().items():
                command += ["--setenv", name, value]
            command += ["--remount-ro", "/", "--chdir", "/tmp", sys.executable, "-sB", "/sandbox/confined.py"]
            numbers = (NOBODY if leaves_root else 0, self.limits.memory_bytes, self.limits.threads)
            command += [their_ready, *map(str, (*numbers, *descriptors))]
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=passed,
                env={},
                start_new_session=True,  # Ctrl-C must not look like the program's failure
            )
            theirs.close()
            self.init_pid = json.loads(self.startup_message(info, b"}"))["child-pid"]
            if leaves_root:
                for name in ("uid_map", "gid_map"):
                    Path(f"/proc/{self.init_pid}/{name}").write_text(f"0 0 1\n{NOBODY} {NOBODY} 1\n")
                os.write(mapped, b"\n")
            self.startup_message(ready, b"\n")

    def file_system(self) -> list[str]:
        arguments = ["--perms", "1777", "--size", str(self.limits.file_bytes), "--tmpfs", "/tmp"]
        arguments += ["--dir", "/sandbox", "--dir", "/dev", "--symlink", "/tmp", "/dev/shm"]
        for device in ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"):
            arguments += ["--dev-bind", device, device]
        return [*arguments, *interpreter_mounts()]

    def startup_message(self, descriptor: int, ending: bytes) -> bytes:
        """Until the last of these messages, no untrusted code has run, so a failure is the sandbox's own."""
        events = select.poll()
        events.register(descriptor, select.POLLIN)
        message = b""
        while ending not in message:
            if not events.poll(START_SECONDS * 1000):
                raise SandboxError(f"it was not ready in {START_SECONDS} s", "Lower the machine's load.")
            if not (block := os.read(descriptor, 4096)):
                outcome = self.wait()
                lines = outcome.stderr.decode(errors="replace").strip().splitlines()
                cause = lines[-1] if lines else f"bwrap exited with status {outcome.status}"
                if lines and (not cause.startswith("bwrap:") or "execvp" in cause):
                    fix = f"Use an interpreter whose files all users can read, in place of {sys.executable}."
                    raise SandboxError(cause, fix)
                raise SandboxError(cause, NAMESPACES_FIX)
            message += block
        return message

    def has_too_many_files(self) -> bool:
        # The size of a tmpfs does not count empty files, which still take the kernel's memory.
        try:
            usage = os.statvfs(f"/proc/{self.init_pid}/root/tmp")
        except OSError:  # it has ended
            return False
        return usage.f_files - usage.f_ffree > self.limits.files

    def wait(self, output_renews_time: bool = False, companion: Sandbox | None = None) -> Outcome:
        """Collects the output until the program ends or exceeds a limit. Also watches `companion`'s files."""
        assert self.process and self.process.stdout and self.process.stderr
        stdout, stderr = bytearray(), bytearray()
        streams = {self.process.stdout.fileno(): stdout, self.process.stderr.fileno(): stderr}
        events = select.poll()
        for descriptor in streams:
            events.register(descriptor, select.POLLIN)
        deadline = time.monotonic() + self.limits.seconds
        room = self.limits.output_bytes
        exceeded = ""
        # bwrap holds both streams until it exits, even if the program closes them.
        while streams and not exceeded:
            for descriptor, _ in events.poll(POLL_SECONDS * 1000):
                block = os.read(descriptor, 1 << 16)
                streams[descriptor] += block[: max(room, 0)]
                room -= len(block)
                if not block:
                    events.unregister(descriptor)
                    del streams[descriptor]
                elif output_renews_time:
                    deadline = time.monotonic() + self.limits.seconds
            if room < 0:
                exceeded = "output"
            elif streams and time.monotonic() > deadline:
                exceeded = "time"
            elif any(each and each.has_too_many_files() for each in (self, companion)):
                exceeded = "files"
        if exceeded:
            self.kill()
        return Outcome(bytes(stdout), bytes(stderr), self.process.wait(), exceeded)

    def kill(self) -> None:
        if self.process is None or self.process.poll() is not None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.init_pid or self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        if self.process is not None:
            with self.process:  # closes its pipes, and waits
                pass


def run(program: str, limits: Limits, stdin: str = "", files: Mapping[str, str] | None = None) -> Outcome:
    with Sandbox(program, limits, stdin, files) as sandbox:
        return sandbox.wait()


def check() -> None:
    """Raises SandboxError if the sandbox cannot start here."""
    run("", Limits())


if __name__ == "__main__":
    try:
        check()
        print("{}")
    except SandboxError as refusal:
        print(json.dumps(vars(refusal)))
