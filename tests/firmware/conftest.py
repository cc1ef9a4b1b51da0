import pytest

from teeter.training.policy import load_policy


@pytest.fixture(scope="session")
def policy():
    return load_policy()
