"""Reins as `cmake --install` lays it out."""

import os
import sys
from pathlib import Path

import programs
import pytest
from installation import findings, output_of
from programs import REINS


@pytest.fixture(scope="session")
def wheels():
    """The folders that the build links."""
    found = findings("--quick")
    return {name: Path(found[name]["figures"]["folder"]) for name in ("torch", "pyarrow")}


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", REINS.parent.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved since")


@pytest.fixture
def installed(prefix, wheels, tmp_path, monkeypatch):
    """The installed `reins`, for a user who has no library. Their python3 sees only PYTHONPATH."""
    (tmp_path / "path").mkdir()
    (tmp_path / "path" / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (tmp_path / "path" / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'path'}:{os.environ['PATH']}")
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("REINS_LIBTORCH", "REINS_ARROW", "LD_LIBRARY_PATH", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(programs, "REINS", prefix / "bin" / "reins")
