"""An uninterrupted run, and a copy of it for each test."""

import shutil

import pytest
from baseline_run import SETTINGS
from programs import Run


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("unbroken")).train(SETTINGS)


@pytest.fixture
def run(uninterrupted, tmp_path):
    """A copy of the uninterrupted run."""
    return Run(shutil.copytree(uninterrupted.folder, tmp_path / "run"))
