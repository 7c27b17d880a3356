import sys

import pytest

from tests.watcher.watching import end_watchers, resident_of, until_idle


@pytest.fixture(autouse=True)
def _no_watcher_stays(tmp_path, sealed):
    if sys.platform != "linux":
        pytest.skip("these tests look at inotify and /proc")
    yield
    end_watchers(tmp_path)


@pytest.fixture
def resident(repo, session):
    return resident_of(repo)


@pytest.fixture
def pid(repo, session):
    """Of a watcher that the user started."""
    repo.snaps.watch()
    return until_idle(repo)
