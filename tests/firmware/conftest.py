import pytest

from teeter.training.policy.loading import load_policy


@pytest.fixture(scope="session")
def policy():
    return load_policy()
