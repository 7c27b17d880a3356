"""Whole journeys, through the installed command."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.share.sharing import fetch, notes, push, refs, save
from tests.support import refusal

pytestmark = pytest.mark.slow

PASSWORD = "open-sesame"


class GitBackend(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (
            self.headers.get("Authorization")
            != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        ):
            self.wfile.write(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": self.server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"],
            input=body,
            env={**os.environ, **request},
            capture_output=True,
            check=False,
        )
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_GET = do_POST = answer


@pytest.fixture
def http_url(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), GitBackend) as server:
        server.root = str(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/origin.git"
        server.shutdown()


def answers(repo, commit):
    snaps, session = repo.snaps, repo.snaps.session("fix")
    backups = session.records(kind="backup")
    return {
        "report": session.report(patches=True).to_json(),
        "brief": (snaps.brief().id, snaps.brief().markdown),
        "why": snaps.why(commit).to_json(),
        "backups": [(backup.to_json(), session.read(backup.id)) for backup in backups],
    }


@pytest.mark.parametrize("transport", ["path", "http"])
def test_there_and_back(repo, other, origin, transport, request):
    if transport == "http":
        helper = f"!printf 'username=me\\npassword={PASSWORD}\\n' #"
        repo.git("config", "--global", "credential.helper", helper)
        for clone in (repo, other):
            clone.git("remote", "set-url", "origin", request.getfixturevalue("http_url"))
    session = repo.snaps.pre("fix", message="mend login")
    session.backup("a")
    repo.write("a", "retry\n")
    repo.write("suite", "echo === 3 passed in 0.01s ===\n")
    commit = repo.commit("retry once")
    repo.sh("git push -q; echo staged > b; git add b; echo unstaged >> b; echo new > new; rm d/c")
    session.test(["sh", "suite"])
    save(session)
    session.post()
    before = repo.users_state()

    assert "Untracked files (1): new" in repo.snap("push", "--yes").out
    assert repo.users_state() == before
    before = other.users_state(), other.files()
    assert "git snap resume fix" in other.snap("fetch").out
    assert (other.users_state(), other.files()) == before
    assert answers(other, commit) == answers(repo, commit)
    assert other.snaps.session("fix").report().test_summary.passed == 3

    other.git("pull", "-q")
    resumed = other.snap("resume", "fix", "--as", "more", "--yes").out
    assert "Opened session more." in resumed and "Make login survive a lost token." in resumed
    assert other.files() == repo.files()
    assert other.git("status", "--porcelain") == repo.git("status", "--porcelain")

    other.sh("echo further > new; echo restaged > b; git add b")
    assert push(other) == {"more": "new"}
    assert fetch(repo) == {"fix": "up-to-date", "more": "new"}
    repo.snaps.apply(repo.snaps.session("more").plan_resume())
    assert repo.files() == other.files()
    assert repo.git("status", "--porcelain") == other.git("status", "--porcelain")
    for clone in (repo, other, origin):
        clone.assert_healthy()


def test_a_wrong_password_is_reported_but_not_shown(repo, session, http_url):
    error = refusal("remote-failed", push, repo, remote=http_url.replace("//", "//me:hunter2@"))
    assert "Authentication failed" in error.message and "hunter2" not in error.message


@pytest.mark.parametrize("route", ["remote", "bundle"])
def test_why_follows_an_amended_commit(repo, session, other, route):
    repo.git("config", "notes.rewriteRef", "refs/notes/snapshots")
    repo.write("a", "retry\n")
    repo.commit("retry")
    save(session)
    session.post()
    repo.sh("git commit -q --amend -m 'retry once'; git push -q")
    bundle = "../s.bundle" if route == "bundle" else None
    push(repo, bundle=bundle)
    other.git("pull", "-q")
    fetch(other, bundle)
    assert other.snaps.why("HEAD").session == "S"
    assert other.snaps.why("a:1") == repo.snaps.why("a:1")


def test_eight_clones_push_at_once(repo, origin, other):
    clones = [repo.clone(f"clone{number}") for number in range(8)]
    for number, clone in enumerate(clones):
        save(clone.snaps.pre("fix"), f"## Goal\nGoal number {number}.\n")
    command = ["git", "snap", "push", "--yes"]
    pushes = [subprocess.Popen(command, cwd=clone.path, stdout=subprocess.DEVNULL) for clone in clones]
    assert [process.wait() for process in pushes] == [0] * 8
    assert len(refs(origin, "refs/snapshots/*/log")) == 8
    assert list(fetch(other).values()) == ["new"] * 8
    for side in (origin, other):
        assert sorted(line[-2] for line in notes(side).splitlines()) == list("01234567")
        side.assert_healthy()


def test_a_run_travels_with_its_iterations(repo, origin, other):
    repo.snaps.pre("unrelated").post()
    script = "git snap pre i1; echo x > a; git snap test -- true; git snap post"
    repo.snap("run", "-s", "night", "--", "sh", "-ec", script)
    save(repo.snaps.session("night"))
    assert repo.snaps.why("a").session == "night"
    assert push(repo, "night") == fetch(other) == {"night": "new", "i1": "new"}
    there = other.snaps.session("night").report()
    assert there.test_evidence.current and there == repo.snaps.session("night").report()
    push(repo, "night", delete=True)
    assert origin.git("for-each-ref", "refs/snapshots") == ""
