"""Stands in for ssh: runs the remote command on this machine, in the folder $LINK/home.

$LINK/faults lists a fault for each coming connection: {"cut": N} drops it after N bytes of output,
{"flip": N} damages that byte, and {"down": true} refuses it. Each appends its output's size to $LINK/sent.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

if "-G" in sys.argv:
    sys.exit()
link = Path(os.environ["LINK"])
fault, *later = json.loads((link / "faults").read_text()) or [{}]
(link / "faults").write_text(json.dumps(later))
if fault.get("down"):
    print("ssh: connect to host box port 22: Connection refused", file=sys.stderr)
    sys.exit(255)
home = link / "home"
variables = os.environ | {"HOME": str(home), "XDG_DATA_HOME": str(home / "data")}
host = subprocess.Popen(["sh", "-c", sys.argv[-1]], cwd=home, env=variables, stdout=subprocess.PIPE)
sent, limit = 0, fault.get("cut", 2**62)
while sent < limit and (block := bytearray(host.stdout.read1(min(65536, limit - sent)))):
    if sent <= fault.get("flip", -1) < sent + len(block):
        block[fault["flip"] - sent] ^= 1
    sent += len(block)
    sys.stdout.buffer.write(block)
    sys.stdout.buffer.flush()
with (link / "sent").open("a") as log:
    print(sent, file=log)
sys.exit(255 if sent >= limit else host.wait())
