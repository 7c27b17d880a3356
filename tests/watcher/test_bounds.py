"""What a client can make the watcher do: record in its own work tree, and nothing else."""

import contextlib
import json
import os
import socket
import stat
import sys

import pytest

from gitsnap.system.sockets import connect
from gitsnap.watcher import protocol
from gitsnap.watcher.connection import Connection, Refused
from gitsnap.watcher.protocol import frame
from tests.agents.players import PASSING, Claude
from tests.support import Repo
from tests.watcher.watching import is_alive, until

SECRET = "outside the work tree\n"


def send(repo, data):
    """Return all that the watcher says to these bytes."""
    link, _ = connect(str(repo.git_path("gitsnap/watcher")))
    link.settimeout(30)
    said = b""
    with contextlib.closing(link), contextlib.suppress(ConnectionError):
        link.sendall(data)
        while block := link.recv(1 << 16):
            said += block
    return said


def is_served(repo, *args, event=None, folder=None, **variables):
    own = {name: value for name, value in os.environ.items() if protocol.is_sent(name)}
    named = (f"{name}={value}" for name, value in (own | variables).items())
    fields = (protocol.version(), str(folder or repo.path), "pipe", "pipe", str(len(args)), *args, *named)
    payload = json.dumps({"session_id": "c", "cwd": str(repo.path), **(event or {})}).encode()
    request = frame(protocol.REQUEST, "\0".join(fields).encode()) + frame(protocol.INPUT, payload)
    said = send(repo, request + frame(protocol.GO))
    assert said.endswith((frame(protocol.DECLINED), frame(protocol.EXIT, b"0"))), said
    return not said.endswith(frame(protocol.DECLINED))


def edit_of(path):
    return {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": str(path)}}


def stores_hold_the_secret(repo):
    return "outside the work" in repo.sh(
        "for g in .git .git/*/*.git; do git --git-dir=$g cat-file --batch-all-objects --batch || :; done"
    )


def test_it_declines_all_that_leads_elsewhere(repo, pid):
    outside, other = repo.path.parent / "secret", Repo.create(repo.path.parent / "other")
    outside.write_text(SECRET)
    repo.sh("ln -s ../secret link; ln -s .. up")
    assert is_served(repo, "hook", "claude", event=edit_of(repo.path / "a"))
    output = {
        "tool_input": {"command": "pytest"},
        "tool_response": {"stdout": PASSING, "persistedOutputPath": str(outside)},
    }
    for event in (
        *map(edit_of, (outside, "link", "up/secret", "../absent", ".git/config")),
        {"hook_event_name": "PostToolUse", "tool_name": "Bash", **output},
        {"hook_event_name": "SessionStart"},
        {"hook_event_name": "SessionEnd"},
        {"hook_event_name": "Stop", "transcript_path": str(outside)},
        {"hook_event_name": "UserPromptSubmit", "transcript_path": str(outside)},
        {"hook_event_name": "UserPromptSubmit", "cwd": str(other.path)},
        {"hook_event_name": "Unknown", "cwd": str(other.path)},
    ):
        assert not is_served(repo, "hook", "claude", event=event), event
    for command in ("backup link", "backup ../absent", "test touch ran", "rewind pre --yes", "push --yes"):
        assert not is_served(repo, *command.split()), command
    assert not is_served(repo, "backup", "--stdin", "a")
    for elsewhere in (other, Repo.create(repo.path / "nested")):
        assert not is_served(repo, "checkpoint", folder=elsewhere.path)
    assert not is_served(repo, "checkpoint", GIT_CONFIG_PARAMETERS="'core.fsmonitor=touch ran'")
    assert is_served(repo, "checkpoint", GIT_TRACE=str(repo.path / "ran"), PATH="/nowhere")
    assert not (stores_hold_the_secret(repo) or repo.exists("ran") or other.exists(".git/gitsnap"))


def test_what_it_declines_the_hook_does_itself(repo, pid):
    claude = Claude(repo)
    claude.hook_folder = ""
    repo.write("../secret", SECRET)
    claude.before_edit("../secret")
    assert len(repo.snaps.session().records(kind="backup")) == 1 and stores_hold_the_secret(repo)


def test_it_follows_no_state_file_out_of_the_work_tree(repo, pid):
    repo.write("../state.json", json.dumps({"text": SECRET}))
    repo.sh("mkdir -p .aiwg/ralph; ln -s ../../../state.json .aiwg/ralph/current-loop.json")
    assert not is_served(repo, "checkpoint") and not stores_hold_the_secret(repo)


def test_a_file_behind_a_swapped_folder_is_not_read(repo):
    repo.sh("echo 1 >../secret; ln -s .. up")
    script = """
import os
from gitsnap.system.confinement import confine
from gitsnap.system.reading import read_file
confine(os.getcwd(), [])
print(read_file(os.getcwd() + "/a", 99).data)
read_file(os.getcwd() + "/up/secret", 99)"""
    ran = repo.python(script)
    assert ran.out == "b'a\\n'\n" and "OutOfBounds" in ran.err


FILTER = "git config filter.x.clean 'touch {}; cat'; echo '* filter=x' >.gitattributes; echo 1 >>a"


def test_it_runs_no_program_that_was_configured_after_its_start(repo, pid):
    repo.sh(FILTER.format("ran"))
    until(lambda: not is_alive(pid))
    assert not repo.exists("ran") and "filter" in repo.snaps.status().watcher.last_stop


def test_nor_one_that_a_nested_repository_names(repo, pid):
    nested = Repo.create(repo.path.parent / "nested")
    nested.sh(FILTER.format(repo.path / "ran") + "; mv ../nested ../work/")
    assert is_served(repo, "checkpoint") and not repo.exists("ran")


def test_it_refuses_what_is_no_request_lives_on_and_keeps_its_log_small(repo, pid):
    with open(repo.git_path("gitsnap/watcher/log"), "a") as full:
        full.write("2020-01-01T00:00:00Z fault: an old one\n" * 1000)
    whole = frame(protocol.INPUT) + frame(protocol.GO)
    for data in (
        b"GET / HTTP/1.1\r\n\r\n",
        protocol.REQUEST + b"\xff" * 4,
        frame(protocol.REQUEST, b"\xff\0" * 9) + whole,
        frame(protocol.REQUEST, b"v\0/\0a\0b\0000\0x") + whole,
        frame(protocol.REQUEST, b"cut short")[:-1],
    ):
        assert send(repo, data) == b""
    assert is_served(repo, "checkpoint")
    assert (
        send(repo, frame(protocol.REQUEST, b"v\0/\0a\0b\0001\0" + b"x" * protocol.MOST_BYTES) + whole) == b""
    )
    log = repo.git_path("gitsnap/watcher/log").read_text()
    assert len(log) < 17_000 and "started" in log and "oversized" in log


def test_another_user_cannot_connect(repo, session, monkeypatch):
    folder = repo.git_path("gitsnap/watcher")
    folder.mkdir(0o755)
    repo.snaps.watch()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    ours, theirs = socket.socketpair()
    with ours, theirs, monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert connect(str(folder)) is None  # nor does a client talk to another user's
        with pytest.raises(Refused, match="another user"):
            Connection(ours).read_request()


AS_NOBODY = """
import os, socket
os.chdir(".git/gitsnap/watcher")
os.setuid(65534)
with socket.socket(socket.AF_UNIX) as link:
    try:
        link.connect("socket")
        print(link.recv(1))
    except PermissionError:
        print("denied")
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_real_other_user_is_refused_even_if_the_permissions_let_them_in(repo, pid):
    assert repo.run(sys.executable, "-c", AS_NOBODY).out == "denied\n"
    repo.sh("cd .git/gitsnap/watcher; chmod 777 . socket")
    assert repo.run(sys.executable, "-c", AS_NOBODY).out == "b''\n"
    assert "refused another user" in repo.git_path("gitsnap/watcher/log").read_text()
    assert is_served(repo, "checkpoint")
