import os
from pathlib import Path

import pytest

from tests.real_agents.driver import drivers
from tests.real_agents.rig import Rig


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if "start" in item.fixturenames and not os.environ.get("GITSNAP_TEST_AGENTS"):
        pytest.skip("the real agents are absent: set GITSNAP_TEST_AGENTS and run .ci/install-agents")


@pytest.fixture
def start(repo):
    """Return a function that makes the rig of an agent, without gitsnap's hooks."""
    cache, rigs = os.environ["GITSNAP_TEST_AGENTS"], []

    def start(name, driver=None):
        assert Path(cache, name, "installed").exists(), f"run .ci/install-agents {name}"
        rigs.append(Rig(driver or drivers()[name], repo, Path(cache).resolve(), name))
        return rigs[-1]

    yield start
    for rig in rigs:
        rig.close()


@pytest.fixture
def hooked(start):
    """Like `start`, with the hooks installed."""

    def hooked(name):
        rig = start(name)
        rig.install()
        return rig

    return hooked
