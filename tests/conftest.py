import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import teeter  # noqa: F401  before any test imports onnxruntime, so that its telemetry is off

os.environ.setdefault("TEETER_CACHE", str(Path(tempfile.gettempdir(), "teeter-test-cache")))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--port", help="run the HIL tests on the board at this serial port")


@pytest.fixture
def board_port(request):
    return request.config.getoption("--port") or "virtual"
