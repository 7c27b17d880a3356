import os
import shutil
import signal
import sysconfig

import pytest

from tests.support import Repo
from tests.watcher.watching import WITH_WATCHER, end_watchers

_AGENT_PREFIXES = ("GIT_", "CLAUDE", "CODEX", "GEMINI", "CURSOR", "COPILOT", "QWEN", "PI_", "XDG_")
_CONFIG = """\
[user]
name = Tester
email = tester@example.invalid
[init]
defaultBranch = main
[gc]
autoDetach = false
[maintenance]
autoDetach = false
"""

# Background jobs ignore Ctrl-C, and hang-ups under nohup. Every command under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(tryfirst=True)  # before -m reads the marks
def pytest_collection_modifyitems(items):
    asked = os.environ.get("GIT_SNAP_TEST_SLOW") or os.environ.get("GIT_SNAP_TEST_EXHAUSTIVE")
    for item in items:
        if item.path.parent.name == "slow":
            item.add_marker("slow")
        if item.get_closest_marker("slow") and not asked:
            item.add_marker(pytest.mark.skip(reason="slow; ask for it with GIT_SNAP_TEST_SLOW=1"))


def _seal(patch, home):
    home.mkdir()
    (home / ".gitconfig").write_text(_CONFIG + ("" if WITH_WATCHER else "[snap]\nwatcher = false\n"))
    for name in os.environ:
        if name.startswith(_AGENT_PREFIXES) or name in ("NO_COLOR", "EDITOR", "VISUAL", "PAGER"):
            patch.delenv(name)
    patch.setenv("HOME", str(home))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    patch.setenv("GIT_TERMINAL_PROMPT", "0")
    patch.setenv("GIT_CEILING_DIRECTORIES", str(home.parent))
    patch.setenv("GIT_SNAP_TRACE", "1")
    patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or every command compiles itself again


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    """No test sees this machine's own home, git configuration or agent."""
    _seal(monkeypatch, tmp_path / "home")
    monkeypatch.chdir(tmp_path)
    yield
    if WITH_WATCHER:
        end_watchers(tmp_path)


@pytest.fixture(scope="session")
def _pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    with pytest.MonkeyPatch.context() as patch:
        _seal(patch, folder / "home")
        repo = Repo.create(folder / "work", "--template=")
        repo.sh("mkdir .git/hooks .git/info; git init -q --bare --template= ../origin.git")
        repo.sh("git remote add origin ../origin.git; git push -q -u origin main")
    return folder


@pytest.fixture
def repo(_pristine, tmp_path, sealed):
    """`a`, `b` and `d/c` committed and pushed to the bare `../origin.git`."""
    for name in ("work", "origin.git"):
        shutil.copytree(_pristine / name, tmp_path / name)
    made = Repo(tmp_path / "work")
    made.git("update-index", "--refresh")
    return made


@pytest.fixture
def snaps(repo):
    return repo.snaps


@pytest.fixture
def session(snaps):
    """Open, and named S."""
    return snaps.pre("S")
