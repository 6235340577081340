"""Runs a rank whose configuration differs from the others', as on a machine with another version of it.

Usage: altered_rank.py PROGRAM RANK SECTION KEY VALUE, with the supervisor's channel on descriptor 3.
"""

import json
import os
import select
import socket
import sys

program, rank, section, key, value = sys.argv[1:]
supervisor = socket.socket(fileno=os.dup(3))
first = b""
while not first.endswith(b"\n"):
    first += supervisor.recv(1)
launch = json.loads(first)
if launch["rank"] == int(rank):
    launch["config"][section][key] = json.loads(value)

ours, theirs = socket.socketpair()
if os.fork():
    os.dup2(theirs.fileno(), 3)
    os.execv(program, [program, "train"])

theirs.close()
ours.sendall(json.dumps(launch).encode() + b"\n")
while True:
    for ready in select.select([supervisor, ours], [], [])[0]:
        if not (data := ready.recv(1 << 16)):
            sys.exit()
        (ours if ready is supervisor else supervisor).sendall(data)
