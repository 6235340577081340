"""The float64 checks of tests/engine, on a GPU."""

import os
import subprocess

import pytest
from programs import REINS

pytestmark = pytest.mark.slow


def test_the_engines_unit_tests_pass_on_a_gpu(gpus, backend):
    variables = os.environ | {"REINS_TEST_DEVICE": "cuda:0", "QTEST_DISABLE_STACK_DUMP": "1"}
    subprocess.run([REINS.parent.parent / "tests" / "test_engine"], env=variables, check=True, timeout=600)
