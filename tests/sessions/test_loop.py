import os
import pty
import signal
import subprocess
import sys
import time

import pytest

from tests.support import needs_permissions

# In one process, since starting sixty would only test Python's start-up.
LOOP = """\
import pathlib, subprocess
from gitsnap import Snapshots
for number in range(1, 31):
    Snapshots().pre(f"i{number}")
    pathlib.Path("a").write_text(f"{number}")
    outcome = "1 failed, 4 passed" if 17 <= number < 20 else "5 passed"
    pathlib.Path("result.log").write_text(f"=== {outcome} in 0.1s ===")
    if number == 3:
        subprocess.run(["git", "commit", "-qam", "three"])
    Snapshots().session().post(tests=["result.log"])
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
def test_thirty_iterations_give_thirty_rows_and_the_breaker_stands_out(repo):
    text = repo.snap("run", "-s", "night", "--", sys.executable, "-c", LOOP).out
    assert [line.split()[0] for line in text.splitlines() if "broke the tests" in line] == ["i17"]
    report = repo.snaps.session().report()
    assert [row.session for row in report.iterations] == [f"i{number}" for number in range(1, 31)]
    assert [row.session for row in report.iterations if row.commit_count] == ["i3"]
    assert (report.session, report.commit_count, report.overlapping_sessions) == ("night", 1, ())
    assert report.test_summary.passed == 5 and report.test_evidence.current


def test_bare_commands_beneath_it_mean_the_iteration_and_then_the_run(repo):
    script = "git snap pre; echo 1 > a; git snap post; git snap checkpoint -m between"
    repo.snap("run", "--", "sh", "-ec", script, env={"GIT_SNAP_SESSION": "night"})
    child, parent = repo.snaps.sessions()
    assert (child.parent, child.state, parent.name) == ("night", "closed", "night")
    assert [record.message for record in repo.snaps.session("night").records(kind="checkpoint")] == [
        "between"
    ]


def test_timed_checkpoints_are_taken_only_after_a_change(repo, snaps):
    script = """
        sleep 0.3; echo x > ../n; mv ../n a
        until git log --format=%s snapshots/R/log | grep -q checkpoint; do sleep 0.1; done; sleep 0.5
    """
    snaps.run(["sh", "-c", script], name="R", every="0.1s")
    assert [record.kind for record in snaps.session("R").records()] == ["post", "checkpoint", "pre"]


def test_a_crash_of_the_command_still_gets_its_post(repo):
    out = repo.snap("run", "--", "sh", "-c", "echo x > a; kill -KILL $$", code=137).out
    assert "1 modified" in out and repo.snaps.sessions()[0].state == "closed"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_the_post_is_taken(repo, number):
    command = ["git-snap", "run", "--", "sh", "-c", "echo x > new; exec sleep 100"]
    with subprocess.Popen(
        command, cwd=repo.path, stdout=subprocess.DEVNULL, start_new_session=True
    ) as process:
        wait_for(lambda: repo.exists("new"))
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert repo.git("show", f"snapshots/{repo.snaps.session().name}/post:new") == "x"


def test_an_interactive_command_keeps_its_terminal_and_its_ctrl_c(repo):
    script = "test -t 0 && test -t 1 && read answer && echo $answer > new && exec sleep 100"
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(repo.path)
        os.execvp("git-snap", ["git-snap", "run", "-s", "R", "--", "sh", "-c", script])
    os.write(terminal, b"typed\n")
    wait_for(lambda: repo.exists("new") and repo.read("new"))
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130
    os.close(terminal)
    assert repo.git("show", "snapshots/R/post:new") == "typed"


@needs_permissions
def test_a_failed_snapshot_is_reported_and_the_command_runs(repo):
    repo.sh("chmod -R a-w .git")
    result = repo.snap("run", "--", "sh", "-c", "echo ran; exit 4", code=4, ordinary_user=True)
    assert result.out == "ran\n" and result.err.startswith("warning: the pre failed: cannot record")
    repo.sh("chmod -R u+w .git")


def test_mistakes_are_refused_before_anything_runs_or_stays(repo, session):
    assert "already exists" in repo.snap("run", "-s", "S", "--", "touch", "ran", code=1).err
    assert "is not a duration" in repo.snap("run", "--every", "often", "--", "touch", "ran", code=2).err
    repo.snap("run", "-s", "R", "--", "no-such-program", code=127)
    assert not repo.exists("ran") and [info.name for info in repo.snaps.sessions()] == ["S"]


def test_with_no_earlier_run_nobody_is_blamed(repo):
    text = repo.snap("run", "--", "sh", "-c", "git snap pre i1; git snap test -- false; git snap post").out
    assert "failed (exit 1)" in text.splitlines()[-1] and "broke" not in text


def test_an_iteration_that_is_cut_short_gets_its_post_and_json_stands_alone(repo):
    script = "git snap pre i1; echo x > a; echo noise; kill $$"
    result = repo.snap("run", "--json", "--", "sh", "-c", script, code=143)
    (row,) = result.json["report"]["iterations"]
    assert (row["fileCount"], row["open"]) == (1, False) and "noise" in result.err
