"""Sharing through a real Gitea, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.share.sharing import save
from tests.slow.programs import needs

pytestmark = needs("gitea")

_NOBODY = 65534
_SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[repository]
ENABLE_PUSH_CREATE_USER = true
[cron.update_checker]
ENABLED = false
"""


@pytest.fixture
def gitea(monkeypatch):
    """The URL of a repository that the first push creates. Its password comes from a credential helper."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
        options = {"cwd": folder, "env": {"HOME": folder, "PATH": os.defpath}}
        if os.geteuid() == 0:  # Gitea is not meant to run as root
            for path in (folder, f"{folder}/app.ini"):
                os.chown(path, _NOBODY, _NOBODY)
            options.update(user=_NOBODY, group=_NOBODY, extra_groups=[])
        command = [os.path.realpath(shutil.which("gitea")), "--config", f"{folder}/app.ini"]
        account = (
            "--username ana --password made-up-1 --email ana@example.invalid --must-change-password=false"
        )
        for step in ("migrate", f"admin user create {account}"):
            subprocess.run([*command, *step.split()], check=True, **options)
        helper = "!f() { echo username=ana; echo password=made-up-1; }; f"
        subprocess.run(["git", "config", "--global", "credential.helper", helper], check=True)
        with subprocess.Popen([*command, "web"], **options) as server:
            try:
                _wait_for(server, port)
                yield f"http://127.0.0.1:{port}/ana/project.git"
            finally:
                server.terminate()


def _wait_for(server, port):
    for _ in range(600):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert server.poll() is None, "Gitea did not start"
        time.sleep(0.1)
    pytest.fail("Gitea does not answer")


def test_push_fetch_resume_and_delete(repo, gitea):
    repo.git("remote", "set-url", "origin", gitea)
    repo.git("push", "-q", "origin", "main")
    other = repo.clone("other", source=gitea)
    session = repo.snaps.pre("S")
    repo.sh("echo staged >a; git add a; echo new >untracked")
    session.backup("a")
    save(session)
    repo.snap("push", "--yes")
    assert other.snap("fetch", "--json").json["sessions"][0]["status"] == "new"
    repo.write("b", "later\n")
    session.post()
    repo.snap("push", "--yes")
    assert other.snap("fetch", "--json").json["sessions"][0]["status"] == "updated"
    assert "survive a lost token" in other.snap("resume", "S", "--yes").out
    assert other.files() == repo.files() and other.git("status", "-s") == repo.git("status", "-s")
    other.snap("fsck")
    repo.snap("push", "S", "--delete", "--yes")
    assert "snapshots" not in repo.git("ls-remote", "origin")
