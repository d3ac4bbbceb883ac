import sys

import pytest

from tests.conformance import harness


@pytest.fixture(scope="module")
def observed():
    return harness.observe(sys.executable, harness.RUNNERS / "python" / "runner.py")


@harness.each_scenario
def test_python_conforms(observed, scenario):
    harness.check(observed, scenario)
