import os
from pathlib import Path

import pytest

from tests.real_agents.driver import drivers
from tests.real_agents.rig import Rig


@pytest.fixture
def start(repo):
    """Return a function that makes the rig of an agent, without gitsnap's hooks."""
    cache = os.environ.get("GITSNAP_TEST_AGENTS")
    if not cache:
        pytest.skip("the real agents are absent: set GITSNAP_TEST_AGENTS and run .ci/install-agents")
    rigs = []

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
