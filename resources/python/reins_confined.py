"""The first code inside the sandbox: sets the limits, reports that it is ready, and runs the program."""

import _thread
import os
import resource
import sys

OPEN_FILES = 64  # also bounds the buffers of pipes


def confine(user: int, memory_bytes: int, threads: int) -> None:
    """`user` is the user to become, or 0 to remain the same."""
    if user != 0:
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
    # The program would otherwise fail at its first import, and be blamed for it.
    for folder in filter(os.path.isdir, sys.path):
        os.listdir(folder)
    tasks = threads + (user == 0)  # bwrap's own process counts too, if it has the same user
    resource.setrlimit(resource.RLIMIT_NPROC, (1, tasks))
    try:
        _thread.start_new_thread(int, ())
    except RuntimeError:
        pass
    else:
        sys.exit("bwrap: the kernel does not limit this user's threads")
    for limit, value in (
        (resource.RLIMIT_NPROC, tasks),
        (resource.RLIMIT_AS, memory_bytes),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        # With 0, a crash would still be piped to the system's crash reporter.
        (resource.RLIMIT_CORE, 1),
    ):
        hard = resource.getrlimit(limit)[1]
        lowest = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(limit, (lowest, lowest))


def main() -> None:
    ready, user, memory_bytes, threads, *kept = map(int, sys.argv[1:])
    # bwrap leaves one of its own pipes open.
    bounds = sorted([2, ready, *kept, ready + 1024])
    for low, high in zip(bounds, bounds[1:]):
        os.closerange(low + 1, high)
    confine(user, memory_bytes, threads)
    stdin = os.open("/dev/stdin", os.O_RDONLY)
    os.dup2(stdin, 0)
    os.close(stdin)
    with open("/sandbox/main.py", "rb") as file:
        source = file.read()
    os.write(ready, b"\n")
    os.close(ready)
    sys.argv = ["main.py"]
    sys.modules["__main__"] = program = type(sys)("__main__")
    exec(compile(source, "/sandbox/main.py", "exec"), vars(program))


if __name__ == "__main__":
    main()
