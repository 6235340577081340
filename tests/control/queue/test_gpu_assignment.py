"""Queued runs get free GPUs, however CUDA_VISIBLE_DEVICES numbers them."""

import json
import os
import shutil
import subprocess

import pytest
from programs import ONE_STEP, Run, reins, set_flags

# A GPU for each letter of $CUDA_VISIBLE_DEVICES. The file $FREE_GB has a digit for each from A on: its free
# tens of gigabytes.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* version) { *version = 99000; return 0; }
static const char* gpus() { return getenv("CUDA_VISIBLE_DEVICES"); }
int cuDeviceGetCount(int* count) { *count = strlen(gpus()); return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) { *value = 9; return 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { *bytes = 80e9; return 0; }
int cuDeviceGetUuid_v2(char* uuid, int device) { memset(uuid, gpus()[device], 16); return 0; }
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByUUID(const char* uuid, size_t* device) {
    *device = uuid[5] - '1';
    return strlen(uuid) != 40 || strncmp(uuid, "GPU-4", 5) || uuid[12] != '-' || uuid[27] != '-';
}
int nvmlDeviceGetName(size_t device, char* name, unsigned size) {
    return sprintf(name, "Card %c", 'A' + (int)device) < 0;
}
int nvmlDeviceGetMemoryInfo(size_t device, size_t* memory) {
    char digits[8] = "";
    FILE* file = fopen(getenv("FREE_GB"), "r");
    fgets(digits, sizeof digits, file);
    fclose(file);
    memory[0] = 80e9;
    memory[1] = (digits[device] - '0') * 10e9;
    return 0;
}
"""


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """Three stand-in GPUs. Returns the file of their free memory."""
    library = tmp_path / "libcuda.so.1"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library], input=DRIVER, text=True, check=True
    )
    shutil.copy(library, tmp_path / "libnvidia-ml.so.1")
    free = tmp_path / "free"
    free.write_text("777")
    for name, value in {"LD_LIBRARY_PATH": tmp_path, "CUDA_VISIBLE_DEVICES": "ABC", "FREE_GB": free}.items():
        monkeypatch.setenv(name, str(value))
    if "no CUDA" in reins("devices").stderr:
        pytest.skip("This build has no CUDA.")
    return free


@pytest.mark.slow
def test_no_two_runs_take_one_gpu_whatever_its_number(idle_ranks, gpus, queue, tmp_path):
    cuda = {"devices.type": "cuda"}
    by_hand = Run(tmp_path / "by-hand")
    reins(
        "train",
        "offline",
        "--out",
        by_hand.folder,
        *set_flags(ONE_STEP | cuda),
        "--detach",
        env={"CUDA_VISIBLE_DEVICES": "B"},
    )
    gpus.write_text("770")
    queue.add("any", cuda, "--sweep", "seed=[1,2]")
    assert queue.started("any-seed=1").json("config.json")["devices"]["ids"] == [0]
    waits_for = queue.entries()["any-seed=2"]["waits_for"]
    for expected_text in ("GPU 0 is used by any-seed_1-1", "GPU 1 is used by by-hand", "GPU 2 has 0"):
        assert expected_text in waits_for
    gpus.write_text("777")
    second = queue.started("any-seed=2")
    assert second.status()["ranks"][0]["device"] == "cuda:2"

    # A small entry does not overtake a large one, and the CPU has a line of its own.
    queue.add("pair", cuda | {"devices.ranks": 2})
    queue.add("single", cuda)
    reins("stop", by_hand.folder)
    queue.add("on-cpu")
    queue.started("on-cpu")
    assert "GPU 1 is reserved for pair" in queue.entries()["single"]["waits_for"]
    reins("stop", second.folder)
    assert queue.started("pair").json("config.json")["devices"]["ids"] == [1, 2]
    assert queue.entries()["single"]["state"] == "waiting"


def test_devices_are_numbered_as_a_run_numbers_them(gpus):
    gpus.write_text("135")
    listed = json.loads(reins("devices", "--json", env={"CUDA_VISIBLE_DEVICES": "CA"}).stdout)
    assert listed["gpus"] == [
        {"id": 0, "name": "Card C", "free_bytes": 50e9, "total_bytes": 80e9},
        {"id": 1, "name": "Card A", "free_bytes": 10e9, "total_bytes": 80e9},
    ]
    assert 1 <= listed["cpu"]["cores"] <= len(os.sched_getaffinity(0))
