"""Runs clang-tidy once for each CMake target: tidy.py BUILD JOBS [TARGET...].

Nearly all of its time goes into LibTorch's and Qt's headers, so a target's files are checked as one unit.
Names that are local to a file must therefore differ within a target.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def sources_by_target(build: Path) -> dict[str, list[str]]:
    targets = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        target = re.search(r"CMakeFiles/([^/]+)\.dir/", entry["command"])
        generated_by_qt = "_autogen/" in entry["file"]
        if target and not generated_by_qt:
            targets[target[1]].append(entry["file"])
    return targets


def is_clean(build: Path, target: str, sources: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", f"-p={build}", f"--config-file={ROOT / '.clang-tidy'}", sources[0]]
    command.append(f"--header-filter=^{re.escape(str(ROOT))}/(app|ui|training|tests)/")
    command += [f"--extra-arg=-include{source}" for source in sources[1:]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    findings = "" if result.returncode == 0 else f"\n{result.stdout}{result.stderr}"
    print(f"clang-tidy {target}:{findings or ' clean'}", flush=True)
    return result.returncode == 0


def main() -> int:
    build, jobs, chosen = Path(sys.argv[1]).resolve(), int(sys.argv[2]), sys.argv[3:]
    targets = sources_by_target(build)
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda name: is_clean(build, name, targets[name]), chosen or targets))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
