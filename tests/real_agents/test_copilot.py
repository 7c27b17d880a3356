"""What is particular to Copilot CLI."""

import pytest

from tests.real_agents.model import Call
from tests.real_agents.scenes import TEST_FILE, TESTS, background_tests, idling
from tests.support import BRIEF


@pytest.mark.parametrize("own_hooks_too", [False, True])
def test_a_projects_hooks_for_claude(repo, start, own_hooks_too):
    repo.write("test_a.py", TEST_FILE)
    repo.write(".gitignore", "ignored\n")
    repo.write("ignored", "precious\n")
    repo.snap("pre", "earlier")
    repo.snap("save", "--yes", "-", stdin=BRIEF)
    repo.snap("post")
    rig = start("copilot")
    rig.run("git", "snap", "install", "claude", "--hooks", "--project")
    if own_hooks_too:
        rig.install()
    rig.ask("Say hello")
    assert rig.model.heard("Make login survive a lost token.") == 1
    rig.ask("Spoil it", rig.tools.patch("ignored", "precious", "spoilt"), rig.tools.shell(TESTS), resume=True)
    assert [turn.message for turn in rig.turns()] == ["Say hello", "Spoil it"]
    assert [(run.success, run.exit_code) for run in rig.test_runs()] == [(False, 1)]
    assert sorted(session.name[:7] for session in repo.snaps.sessions()) == ["copilot", "earlier"]
    assert repo.read("ignored") == "spoilt\n"
    repo.snap("undo", "--yes")
    assert repo.read("ignored") == "precious\n"


def test_tests_in_the_background_or_with_long_output(repo, hooked):
    repo.write("test_a.py", TEST_FILE)
    rig = hooked("copilot")
    shell = rig.tools.shell
    rig.ask(
        "Run the tests",
        shell(f"sleep 2; {TESTS}", mode="async", shellId="read"),
        *[Call("read_bash", {"shellId": "read", "delay": 60})] * 2,
        background_tests(rig, mode="async"),
        idling(rig, "Run the tests", lambda: len(rig.test_runs()) == 2),
        shell(f"printf '%s\\n' {{1..50000}}; {TESTS}"),
    )
    runs = rig.test_runs()
    assert [(run.command[0][:7], run.summary.failed, run.exit_code) for run in runs] == [
        (start, 1, 1) for start in ("sleep 2", "echo $$", "printf ")
    ]
