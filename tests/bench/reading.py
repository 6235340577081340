"""Time and peak memory of `reins data` and `reins check` on a million prompts, and on a quarter of them."""

import argparse
import csv
import gzip
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
from programs import REINS, set_flags

FORMATS = ["jsonl", "json", "csv", "jsonl.gz", "parquet"]
# A child's peak memory starts at its parent's size, so a small process starts it.
METER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)"""


def prompts(count):
    chance = random.Random(0)
    words = [
        "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9))) for _ in range(5000)
    ]
    for number in range(count):
        yield {"id": number, "prompt": " ".join(chance.choices(words, k=32)), "answer": str(number % 997)}


def write(file, count):
    if file.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(prompts(count))), file)
        return
    with gzip.open(file, "wt", 1) if file.suffix == ".gz" else open(file, "w", newline="") as out:
        if file.suffix == ".csv":
            writer = csv.DictWriter(out, ["id", "prompt", "answer"])
            writer.writeheader()
            writer.writerows(prompts(count))
        elif file.suffix == ".json":
            out.write(json.dumps(list(prompts(count))))  # all on one line
        else:
            out.writelines(json.dumps(row) + "\n" for row in prompts(count))


def measure(*arguments):
    """Lines printed, processor seconds and peak megabytes. A child adds its time, or has the peak."""
    command = [sys.executable, "-S", "-c", METER, REINS, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = sum(block.count(b"\n") for block in iter(lambda: process.stdout.read(1 << 16), b""))
        output = process.stderr.read().decode()
    status, seconds, kibibytes = map(float, output.split()[-3:])
    assert status == 0, output
    return lines, seconds, kibibytes * 1024 / 1e6


def read(folder, ending, count):
    file = folder / f"prompts.{ending}"
    write(file, count)
    rows, data_s, data_mb = measure("data", file)
    assert rows == count
    settings = {"data.train": file, "data.eval": None, "data.too_long": "cut"}
    _, check_s, check_mb = measure("check", "offline", "--json", *set_flags(settings))
    size = file.stat().st_size / 1e6
    file.unlink()
    return {"file_mb": size, "data_s": data_s, "data_mb": data_mb, "check_s": check_s, "check_mb": check_mb}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for ending in options.formats:
            quarter, whole = (
                read(Path(scratch), ending, count) for count in (options.rows // 4, options.rows)
            )
            # 1 is in proportion, and 4 quadratic.
            whole["time_growth"] = max(whole[key] / quarter[key] / 4 for key in ("data_s", "check_s"))
            whole["memory_over_file"] = max(whole["data_mb"], whole["check_mb"]) / whole["file_mb"]
            results[ending] = {key: round(value, 2) for key, value in whole.items()}
            print(ending, results[ending], flush=True)
    worst = {key: max(each[key] for each in results.values()) for key in ("time_growth", "memory_over_file")}
    print(json.dumps(results | worst))


if __name__ == "__main__":
    main()
