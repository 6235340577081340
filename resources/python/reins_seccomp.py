"""Builds the sandbox's seccomp filter, which denies the system calls that would get around its limits."""

from __future__ import annotations

import errno
import struct

# Each machine's column in the tables below, and its AUDIT_ARCH.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
CLONE = (56, 220)
CLONE3 = 435
DENIED = {
    # Each process would have a memory limit of its own.
    "fork": (57, None),
    "vfork": (58, None),
    # A network namespace does not cover every kind of socket. socketpair, which asyncio needs, is allowed.
    "socket": (41, 198),
    # Memory outside the address space.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    # A new user namespace could mount file systems.
    "unshare": (272, 97),
    "setns": (308, 268),
    # The user's keyring is inherited.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # The sandbox's first process has no limits.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # Large parts of the kernel that no solution needs. io_uring also bypasses this filter.
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}
CLONE_THREAD = 0x10000
X32_CALLS = 0x40000000

# Classic BPF over struct seccomp_data.
LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
ALLOW, FAIL = 0x7FFF0000, 0x00050000


def instruction(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def system_call_filter(machine: str) -> bytes | None:
    """None for a machine whose call numbers are not known."""
    if machine not in MACHINES:
        return None
    column, architecture = MACHINES[machine]
    deny = instruction(RETURN, FAIL | errno.EPERM)
    program = [instruction(LOAD, ARCHITECTURE), instruction(IF_EQUAL, architecture, skip_if_true=1), deny]
    program += [instruction(LOAD, NUMBER), instruction(IF_AT_LEAST, X32_CALLS, skip_if_false=1), deny]
    for numbers in DENIED.values():
        if (number := numbers[column]) is not None:
            program += [instruction(IF_EQUAL, number, skip_if_false=1), deny]
    # A filter cannot read clone3's flags. With ENOSYS, the C library falls back to clone.
    program += [instruction(IF_EQUAL, CLONE3, skip_if_false=1), instruction(RETURN, FAIL | errno.ENOSYS)]
    program += [instruction(IF_EQUAL, CLONE[column], skip_if_false=3), instruction(LOAD, FIRST_ARGUMENT)]
    program += [instruction(IF_ANY_BIT, CLONE_THREAD, skip_if_true=1), deny, instruction(RETURN, ALLOW)]
    return b"".join(program)
