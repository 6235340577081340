"""How an installed Reins finds LibTorch and Arrow, and how `reins setup` fetches them."""

import json
import re
import shutil
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from installation import findings
from programs import REINS, Run, reins

pytestmark = pytest.mark.slow


def test_without_libtorch_every_command_explains_how_to_get_it(installed, tmp_path):
    for command in (
        ["check", "offline"],
        ["train", "offline", "--out", tmp_path / "run"],
        ["score", "offline"],
    ):
        refusal = reins(*command, expect=2).stderr
        assert "needs LibTorch" in refusal and "`reins setup`" in refusal
    assert not (tmp_path / "run").exists()
    found = findings(expect=1)
    assert (found["torch"]["level"], found["all-reduce"]["level"]) == ("error", "skipped")
    assert "To fix it: Run `reins setup`" in reins("doctor", expect=1).stdout
    reins("check", "offline", "--for", "1x80GB")


def test_an_unusable_libtorch_is_refused_with_the_reason(installed, wheels, tmp_path):
    def refusal(folder):
        return reins("check", "offline", expect=2, env={"REINS_LIBTORCH": str(folder)}).stderr

    other = tmp_path / "other"
    assert "which is not a folder" in refusal(other)
    other.mkdir()
    assert re.search(r"which lacks lib(torch|c10)", refusal(other))
    (other / "lib").symlink_to(wheels["torch"] / "lib")
    assert "no headers to read its version from" in refusal(other)
    header = other / "include" / "torch" / "csrc" / "api" / "include" / "torch" / "version.h"
    header.parent.mkdir(parents=True)
    header.write_text(
        "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 4\n#define TORCH_VERSION_PATCH 1\n"
    )
    assert "which is version 2.4.1" in refusal(other)


def test_setup_remembers_the_packages_of_the_users_python(installed, wheels, tmp_path):
    if not (wheels["torch"] / "__init__.py").exists():
        pytest.skip("This LibTorch is no Python package.")
    theirs = {"PYTHONPATH": ":".join(str(folder.parent) for folder in wheels.values())}
    reins("check", "offline", env=theirs)
    reins("check", "offline", expect=2)
    assert reins("setup", env=theirs).stdout.count("now remembered") == 2
    reins("check", "offline")
    assert not list(tmp_path.glob("XDG_CACHE_HOME/reins/torch-*"))


def write_wheel(folder, name, version, files=None, metadata=()):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for place, file in (files or {}).items():
            wheel.write(file, place)
        about = f"{name}-{version}.dist-info"
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
        wheel.writestr(f"{about}/METADATA", "".join(f"{line}\n" for line in lines))
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")


def test_setup_fetches_with_pip(installed, wheels, tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"prompt": ["Hello"]}), tmp_path / "rows.parquet")
    assert "needs Arrow" in reins("data", tmp_path / "rows.parquet", expect=2).stderr
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    setup = ["setup", "--only", "pyarrow", "--python"]
    assert "--python" in reins(*setup, tmp_path / "absent", expect=2, env=offline).stderr
    assert "pip could not install pyarrow==" in reins(*setup, sys.executable, expect=1, env=offline).stderr

    version = findings("--quick", expect=1)["pyarrow"]["figures"]["version"]
    libraries = [*wheels["pyarrow"].glob("libarrow.so.*"), *wheels["pyarrow"].glob("libparquet.so.*")]
    write_wheel(tmp_path, "pyarrow", version, {f"pyarrow/{file.name}": file for file in libraries})
    assert str(tmp_path / "XDG_CACHE_HOME") in reins(*setup, sys.executable, env=offline).stdout
    assert json.loads(reins("data", tmp_path / "rows.parquet").stdout) == {"prompt": "Hello"}


@pytest.fixture
def torch_alone(installed, wheels, tmp_path):
    """A private environment with links to the CPU half of the torch wheel, and nothing else."""
    if not (wheels["torch"].parent / "nvidia" / "cu13").exists():
        pytest.skip("This LibTorch is no wheel for CUDA 13.")
    version = findings("--quick", expect=1)["torch"]["figures"]["version"]
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = tmp_path / "XDG_CACHE_HOME" / "reins" / f"torch-{version}" / "lib" / python / "site-packages"
    (packages / "torch" / "lib").mkdir(parents=True)
    for name in ("libtorch_cpu.so", "libc10.so", "libgomp.so.1"):
        (packages / "torch" / "lib" / name).symlink_to(wheels["torch"] / "lib" / name)
    return packages, version


def test_setup_for_the_cpu_fetches_two_cuda_libraries_and_a_plain_setup_the_rest(
    torch_alone, wheels, tmp_path
):
    packages, version = torch_alone
    extras = {"cudart": ["libcudart.so.13"], "cupti": ["libcupti.so.13"], "cublas": []}
    needs = ["Requires-Dist: cuda-toolkit[cublas,cudart,cupti]==1; platform_system == 'Linux'"]
    header = "torch/include/torch/headeronly/version.h"
    write_wheel(tmp_path, "torch", version, {header: wheels["torch"].parent / header}, needs)
    offers = [f"Provides-Extra: {name}\nRequires-Dist: {name}; extra == '{name}'" for name in extras]
    for toolkit in ("1", "2"):
        write_wheel(tmp_path, "cuda_toolkit", toolkit, metadata=offers)
    for name, libraries in extras.items():
        places = [f"nvidia/cu13/lib/{library}" for library in libraries]
        write_wheel(tmp_path, name, "1", {place: wheels["torch"].parent / place for place in places})

    def setup(*flags):
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
        reins("setup", "--only", "torch", "--python", sys.executable, *flags, env=offline)
        return {folder.stem for folder in packages.glob("*.dist-info") if folder.name.startswith("cu")}

    assert setup("--cpu") == {"cuda_toolkit-1", "cudart-1", "cupti-1"}
    assert "without the CUDA libraries" in findings("--quick")["torch"]["message"]
    Run(tmp_path / "run").train({"steps": 1, "devices.ranks": 1, "data.eval": None})
    assert "cublas-1" in setup()


def test_a_gpu_whose_libraries_are_missing_is_reported(torch_alone, wheels, tmp_path, monkeypatch):
    packages, _ = torch_alone
    (packages / "torch" / "include").symlink_to(wheels["torch"] / "include")
    (tmp_path / "libcuda.so.1").symlink_to(REINS.parent.parent / "tests" / "libstand_in_driver.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    for name in ("libcudart.so.13", "libcupti.so.13"):
        (tmp_path / name).symlink_to(wheels["torch"].parent / "nvidia" / "cu13" / "lib" / name)
    found = findings("--quick")
    assert "gpu 0" not in found and "`reins setup` without --cpu" in found["driver"]["fix"]
    refusal = reins("check", "offline", "--set", "devices.type=cuda", expect=2).stderr
    assert "CUDA libraries are missing" in refusal and "lacks lib" in refusal

    shutil.rmtree(packages)
    packages.symlink_to(wheels["torch"].parent)
    assert findings("--quick")["gpu 0"]["figures"]["total_bytes"] == 80e9
    reins("check", "offline", "--set", "devices.type=cuda", "--set", "devices.ranks=1")
