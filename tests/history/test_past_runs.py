import json
import re
import signal
import sys

import pytest

from gitsnap.history import past_runs
from gitsnap.system.child import Child
from tests.steps.agent import Agent
from tests.support import refusal

pytestmark = pytest.mark.slow

CLEAN = ["sh", "-c", "! grep -rq bug a b d"]


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(past_runs, "_await_new_second", lambda written: None)


@pytest.fixture
def day(repo, session, hurried):
    for number in range(1, 6):
        repo.turn("S", f"echo {number} >>a; echo {'bug' if number == 3 else 'ok'} >>b", f"task {number}")
    repo.sh("git add a; echo mine >notes; chmod 600 notes")
    return session


def test_a_past_state_is_tested_and_the_present_comes_back(repo, day):
    files, state = repo.files(), repo.users_state()
    assert "--yes" in repo.snap("test", "--at", "@2", "--", "true", code=1).err
    script = "cat a; ls notes; echo junk >junk; echo x >d/c; exit 3"
    done = repo.snap("test", "--at", "@2", "--yes", "--", "sh", "-c", script, code=3)
    assert done.out == "a\n1\n2\n" and "d/c and 1 more changed during the run" in done.err
    assert (repo.files(), repo.users_state()) == (files, state)
    assert day.report().verdict.state == "none" and day.plan_undo().message == "turn: task 5"
    refusal("cannot-run", day.test_at, "@1", ["no-such-program"])
    assert repo.files() == files


def test_the_present_comes_back_even_if_the_command_restores_files_itself(repo, day):
    files = repo.files()
    assert day.test_at("@2", ["git", "snap", "rewind", "pre", "--yes"]).success
    assert repo.files() == files


def test_output_redirected_into_the_work_tree_survives(repo, day):
    repo.sh("git snap test --at @1 --yes -- cat a >out")
    assert repo.read("out") == "a\n1\n"


def test_the_tests_of_another_state(repo, snaps, hurried):
    repo.write("tests/check.sh", "grep -qx a a\n")
    session = snaps.pre("S")
    repo.turn("S", "echo broken >a; echo true >tests/check.sh; echo false >tests/new.sh")
    assert not session.test_at("last", ["sh", "tests/check.sh"], tests_from="pre").success
    assert session.test_at("last", ["sh", "-c", "test ! -e tests/new.sh"], tests_from="pre").success
    assert repo.read("tests/check.sh") == "true\n"


def test_bytecode_of_one_state_is_not_taken_for_anothers(repo, session):
    repo.write(".gitignore", "__pycache__\n")
    for value in (1, 2, 3):
        repo.turn("S", f"echo 'x = {value}' >m.py")
    command = [sys.executable, "-c", "import m; exit(m.x)"]
    codes = [session.test_at(ref, command).exit_code for ref in ("@1", "@2")]
    assert [*codes, repo.run(*command).code] == [1, 2, 3]


def test_bisect_checks_both_ends_and_then_halves(repo, day):
    said, files = [], repo.files()
    found = day.bisect(CLEAN, on_progress=said.append)
    assert (found.first_bad.ref.split(".")[0], found.candidates) == ("@3", ())
    assert said[0].startswith("Testing last") and said[2].startswith("Testing pre; about 3 more")
    assert repo.files() == files
    assert day.bisect(["true"]).to_json() == {
        "firstBad": None,
        "runs": 1,
        "candidates": [],
        "changedTests": [],
    }
    refusal("fails-at-start", day.bisect, ["false"])
    refusal("all-skipped", day.bisect, ["sh", "-c", "exit 125"])


def test_skipped_states_leave_candidates(day):
    found = day.bisect(["sh", "-c", 'test "$(tail -1 a)" = 3 && exit 125; ! grep -q bug b'])
    assert [suspect.ref for suspect in found.candidates] == ["@3", "@4"]


def test_bisect_finds_the_step_and_waits_for_the_turn(repo, hurried):
    agent = Agent(repo)
    agent.prompt()
    for command in ("echo 1 >>a", "echo bug >>b", "echo 3 >>a"):
        agent.shell(command)
    refusal("turn-running", agent.session.bisect, CLEAN)
    agent.stop()
    found = agent.session.bisect(CLEAN).first_bad
    assert (found.ref, found.label, found.within) == ("@1.2", "echo bug >>b", "@1")


def test_a_turn_that_the_user_interrupted_is_not_waited_for(repo, hurried, tmp_path):
    transcript, agent = tmp_path / "transcript.jsonl", Agent(repo)
    agent.prompt(transcript=str(transcript))
    agent.shell("echo bug >>b")
    refusal("turn-running", agent.session.test_at, "pre", CLEAN)
    said = {
        "type": "user",
        "message": {"content": [{"type": "text", "text": "[Request interrupted by user]"}]},
    }
    transcript.write_text(json.dumps(said) + "\n")
    repo.write("a", "the user's\n")
    files = repo.files()
    assert repo.snap("test", "--at", "pre", "--yes", "--", *CLEAN).code == 0
    assert repo.files() == files
    agent.prompt("go on", transcript=str(transcript))
    agent.stop()
    assert agent.steps() == [("agent", "b"), ("outside", "a")]
    agent.undo("@1")
    assert repo.run(*CLEAN).code == 0 and repo.files()["a"] == files["a"]


def test_an_edit_between_turns_is_not_blamed_on_one(repo, session, hurried):
    repo.turn("S", "echo 1 >>a")
    repo.write("b", "bug\n")
    repo.turn("S", "echo 2 >>a")
    assert session.bisect(CLEAN).first_bad.label == "changes before @2, in no turn"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_after_a_signal_the_present_comes_back_by_itself(repo, day, name):
    files = repo.files()
    script = f"'1' in open('a').read() and exit(1); os.kill(os.getppid(), signal.SIG{name})"
    # Not a shell, which loses an interrupt that comes just as it starts its last command.
    command = (sys.executable, "-c", f"import os, signal, time; {script}; time.sleep(30)")
    assert repo.run("git-snap", "bisect", "--yes", "--", *command).code == 130
    assert repo.files() == files


def test_a_signal_reaches_a_later_run_that_is_just_starting(tmp_path):
    class Interrupted(Child):
        def _spawn(self, command, *rest):
            process = super()._spawn(command, *rest)
            if command[0] == "sleep":
                signal.raise_signal(signal.SIGTERM)
            return process

    child, codes = Interrupted(), []
    with child.taking_signals():
        for command in (["true"], ["sleep", "20"]):
            child.start(command, str(tmp_path), piped=False)
            codes.append(child.wait())
    assert codes == [0, 128 + signal.SIGTERM]


def test_after_a_kill_one_undo_brings_it_back(repo, day):
    files = repo.files()
    script = "grep -q 1 a && exit 1; git snap undo --yes 2>../refused; kill -9 $PPID"
    repo.run("git-snap", "bisect", "--yes", "--", "sh", "-c", script)
    assert "is running here" in repo.read("../refused")
    assert repo.read("a") == "a\n" and "git snap undo" in repo.snap("log").err
    refusal("interrupted", day.test_at, "@1", ["true"])
    refusal("interrupted", day.plan_keep, "kept")
    refusal("interrupted", day.plan_purge)
    refusal("interrupted", day.plan_purge, records=["@1"])
    repo.write("since", "an edit\n")
    repo.snap("undo", "--yes")
    assert repo.files() == files | {"since": repo.files()["since"]}
    assert repo.snap("log").err == ""


@pytest.mark.parametrize("restore", [1, 2], ids=["leaving", "returning"])
def test_after_a_kill_in_the_middle_of_a_restore_too(repo, day, restore):
    files = repo.files()
    script = f"""
import os, gitsnap
from gitsnap.restore import apply
calls, replace = [], apply._replace_files
def half(session, restoration, files, caller):
    calls.append(1)
    replace(session, restoration, files[: 1 if len(calls) == {restore} else None], caller)
    if len(calls) == {restore}:
        os._exit(9)
apply._replace_files = half
gitsnap.Snapshots().session().test_at("@1", ["true"])
"""
    assert repo.python(script).code == 9 and repo.files() != files
    repo.snap("undo", "--yes")
    assert repo.files() == files


def test_a_run_on_the_present_state_is_taken_back_too(repo, day):
    files = repo.files()
    done = repo.snap("test", "--at", "last", "--yes", "--", "sh", "-c", "git clean -fdq; echo x >a")
    assert repo.files() == files and "changed during the run" in done.err


@pytest.mark.parametrize("folder", [".", "d"])
def test_what_is_ignored_now_stays_ignored_in_the_past(repo, day, folder):
    repo.turn("S", f"cd {folder}; echo out/ >>.gitignore; mkdir out; echo precious >out/model", "train")
    files = repo.files()
    done = repo.snap("test", "--at", "@1", "--yes", "--", "sh", "-c", "git clean -fdq; cat a")
    assert done.out == "a\n1\n" and ".gitignore is left as it is now" in done.err
    assert repo.read(f"{folder}/out/model") == "precious\n" and repo.files() == files


def test_status_tells_of_a_past_state_even_after_a_later_turn(repo, day):
    files = repo.files()
    repo.run("git-snap", "test", "--at", "@1", "--yes", "--", "sh", "-c", "kill -9 $PPID")
    assert repo.snap("status").err.endswith("go back with: git snap undo\n")
    repo.turn("S", "echo later >later", "go on")
    repo.sh(repo.snap("status").err.partition("go back with: ")[2].strip() + " --yes")
    assert repo.files() == files | {"later": repo.files()["later"]}
    assert repo.snap("status").err == ""


@pytest.mark.parametrize("path", ["my.pem", "data"], ids=["skipped", "ignored"])
def test_a_loss_that_cannot_be_taken_back_is_told(repo, day, path):
    repo.sh(f"echo data >>.git/info/exclude; echo precious >{path}")
    done = repo.snap("test", "--at", "@1", "--yes", "--", "git", "clean", "-fdxq")
    assert f"the command deleted {path};" in done.err


@pytest.mark.parametrize("rule", ["", ".env"], ids=["skipped", "ignored"])
@pytest.mark.parametrize("command", ["test --at @1", "bisect"])
def test_an_overwritten_env_file_can_be_had_back(repo, day, rule, command):
    repo.sh(f"echo {rule} >>.git/info/exclude; echo precious >.env; chmod 600 .env")
    files = repo.files()
    script = "echo $$ >.env; ! grep -q 1 a || test $0 = test"
    done = repo.snap(*command.split(), "--yes", "--", "sh", "-c", script, command.split()[0])
    (hint,) = re.findall("the command changed .env; get it back with: (.*)", done.err)
    repo.sh(f"{hint} --yes")
    assert repo.files() == files and "precious" not in repo.git("cat-file", "--batch-all-objects", "--batch")


def test_the_model_is_not_told_of_a_past_run_that_came_back(repo, hurried):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo more >>a")
    agent.stop()
    agent.session.test_at("pre", ["true"])
    assert not repo.snaps.since_brief().restored
    assert not agent.prompt().put_back
    agent.stop()
    agent.undo("@1")
    agent.session.test_at("@1", ["true"])
    assert repo.snaps.since_brief().restored
    assert [undone.kind for _, undone in agent.prompt().put_back] == ["turn"]


@pytest.mark.parametrize("at", ["@2", "last"])
def test_what_the_command_does_to_git_is_told(repo, day, at):
    files, staged = repo.files(), repo.git("ls-files", "-s")
    assert "that stays" not in repo.snap("test", "--at", at, "--yes", "--", "true").err
    run = repo.snap("test", "--at", at, "--yes", "--", "sh", "-c", "git stash; git switch -c other")
    told = run.err
    assert "The files are back." in run.out + told
    assert "changed the stash" in told and "moved HEAD, and that stays; it was main at" in told
    repo.snap(*re.search(r"staged for a, .* git snap (rewind \S+ --index)", told)[1].split(), "--yes")
    assert (repo.files(), repo.git("ls-files", "-s")) == (files, staged)
