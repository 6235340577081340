"""The run's socket, from a client written to docs/reference/protocols.md."""

from pathlib import Path

import pytest
from programs import open_files, reins
from socket_client import Client


def test_the_socket_carries_the_files_from_any_line_to_the_end(live):
    run = live()
    reins("pause", run.folder)
    client = Client(run)
    assert (client.hello["type"], client.hello["protocol"]) == ("hello", 1)
    second_line = (run.folder / "metrics.jsonl").read_bytes().index(b"\n") + 1
    assert client.ask({"type": "subscribe", "from": {"metrics": second_line}})["ok"]
    client.socket.sendall(b'{"type":"command","command":"stop"}\n')

    messages = list(client.messages)
    for stream, skipped in {"metrics": 1, "samples": 0, "events": 0}.items():
        sent = [message for message in messages if message.get("stream") == stream]
        assert [message["record"] for message in sent] == run.records(stream)[skipped:]
        assert sent[-1]["next"] == (run.folder / f"{stream}.jsonl").stat().st_size
    assert [m["status"]["state"] for m in messages if m["type"] == "status"][-1] == "stopped"


@pytest.mark.slow
def test_bad_requests_get_a_reason_and_a_client_that_never_reads_holds_nothing_up(live):
    run = live()
    client = Client(run)
    for request in (
        b"not json",
        b"[" * 30_000 + b"]" * 30_000,
        {"type": "command", "command": 5},
        {"type": "command", "command": "explode"},
        {"type": "subscribe", "from": {"metrics": 3}},
        {"type": "subscribe", "from": {"samples": -1}},
        {"type": "subscribe", "from": 7},
    ):
        reply = client.ask(request)
        assert not reply["ok"] and reply["error"]

    client.socket.sendall(b'{"type":"subscribe"}\n')
    samples = run.folder / "samples.jsonl"
    far_past_any_buffer = samples.stat().st_size + 2_000_000
    run.wait_for(lambda status: status["state"] == "running" and samples.stat().st_size > far_past_any_buffer)
    reins("stop", run.folder)


def test_a_run_listens_on_loopback_only(live):
    status = live().status()
    opened = {target for process in [status, *status["ranks"]] for target, _ in open_files(process["pid"])}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    addresses = {row[1].split(":")[0] for row in rows if f"socket:[{row[9]}]" in opened}
    assert addresses == {"0100007F"}
