import fcntl
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents.players import FAILING, Claude, Codex, Gemini
from tests.support import BRIEF, Repo


def save(session, markdown=BRIEF):
    draft = session.draft(markdown)
    session.save(draft, confirm=draft.code)


def states(repo):
    return [info.state for info in repo.snaps.sessions()]


def backed_up(repo):
    return sorted(record.original_path for record in repo.snaps.session().records(kind="backup"))


@pytest.mark.parametrize("player", [Claude, Codex, Gemini])
def test_a_day(repo, player):
    agent, untouched = player(repo), repo.users_state()
    assert agent.start() == ""
    agent.prompt("Fix login\nwith details")
    agent.edit("a", "fixed\n")
    repo.sh("rm b")
    agent.failed("pytest -q", FAILING)
    agent.stop()
    save(repo.snaps.session())
    assert "Make login survive" in agent.clear()
    agent.prompt("Add the timeout")
    agent.edit("new", "timeout\n")
    repo.sh("echo generated >> d/c")
    agent.stop()
    agent.end()

    assert states(repo) == ["closed"]
    report = repo.snaps.session().report().to_json()
    assert (report["filesAdded"], report["filesModified"], report["filesDeleted"]) == (
        ["new"],
        ["a", "d/c"],
        ["b"],
    )
    assert report["testSummary"] == {"type": "pytest", "total": 2, "passed": 1, "failed": 1, "skipped": 0}
    turns = repo.snaps.session().records(kind="turn")
    assert [turn.message for turn in turns] == ["Add the timeout", "Fix login"]
    assert backed_up(repo) == ["a", "new"]
    assert b"Fix login" not in repo.git("cat-file", "--batch-all-objects", "--batch").encode(errors="replace")

    repo.write("d/c", "by hand\nd/c\ngenerated\n")
    repo.snaps.apply(repo.snaps.session().plan_undo())
    assert (repo.read("a"), repo.read("d/c"), repo.exists("new")) == ("fixed\n", "by hand\nd/c\n", False)
    assert 'undo of the turn "Add the timeout": d/c, new' in agent.prompt("Try again")
    assert states(repo) == ["open"]
    assert repo.users_state() == untouched
    repo.assert_healthy()


def test_a_prompt_closes_an_interrupted_turn_even_if_the_start_was_missed(repo):
    agent = Claude(repo)
    agent.prompt("one")
    repo.write("a", "half\n")
    assert agent.prompt("two \ud800") == ""
    assert [turn.paths for turn in repo.snaps.session().records(kind="turn")] == [(), ("a",)]


def test_parallel_hooks_open_one_session_after_a_purge(repo):
    agent = Claude(repo)
    agent.start()
    repo.snaps.session().purge()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(agent.before_edit, ["a", "b", "d/c"])) == [{}] * 3
    assert (states(repo), backed_up(repo)) == (["open"], ["a", "b", "d/c"])


def test_switching_to_an_older_conversation_reopens_its_session_and_posts_the_other(repo):
    old, new = Claude(repo, "old"), Claude(repo, "new")
    old.start()
    name = repo.snaps.session().name
    old.end()
    new.start()
    new.end("resume")
    old.start("resume")
    assert sorted((info.state, info.name == name) for info in repo.snaps.sessions()) == [
        ("closed", False),
        ("open", True),
    ]


def test_the_late_end_of_a_cleared_codex_thread_does_not_post(repo):
    agent = Codex(repo)
    agent.start()
    agent.clear()
    agent.end(session_id="first")
    assert states(repo) == ["open"]


def test_a_session_opened_in_the_agents_shell_is_followed_and_left_to_its_opener(repo):
    agent = Claude(repo)
    agent.prompt("open one")
    repo.snap("pre", "mine", env={"CLAUDE_CODE_SESSION_ID": "first"})
    agent.clear()
    agent.edit("a", "new\n")
    agent.end()
    assert len(repo.snaps.session("mine").records(kind="backup")) == 1
    assert {info.name[:6]: info.state for info in repo.snaps.sessions()} == {
        "mine": "open",
        "claude": "closed",
    }


def test_the_environment_can_name_the_session(repo):
    agent = Claude(repo)
    agent.env = {"GIT_SNAP_SESSION": "named"}
    agent.start()
    agent.clear()
    agent.end()
    assert [(info.name, info.state) for info in repo.snaps.sessions()] == [("named", "closed")]


def test_a_long_brief_fits_the_cap_and_starts_with_drift(repo, session):
    save(session, BRIEF + "\n## Gotchas\n" + "".join(f"- {n} {'落とし穴' * 20}\n" for n in range(200)))
    repo.write("a", "moved\n")
    context = Codex(repo).start("compact")
    assert len(context.encode()) <= 8000
    assert context.index("STALE") < context.index("Make login survive") < context.index("just compacted")


def test_gemini_is_briefed_at_the_prompt_after_a_compression(repo, session):
    save(session)
    agent = Gemini(repo)
    assert agent.send("PreCompress", trigger="manual") == {}
    assert "Make login survive" in agent.prompt("go on")
    assert agent.prompt("and on") == ""


def test_a_fetched_brief_is_given_only_after_resume(repo, session):
    save(session)
    repo.snaps.apply(session.plan_push())
    other = repo.clone("other")
    other.snaps.fetch()
    assert Claude(other).start() == ""
    other.snaps.apply(other.snaps.session("S").plan_resume())
    assert "Make login survive" in Claude(other, "second").start()


def test_one_bad_path_of_a_patch_is_reported_and_costs_the_others_nothing(repo):
    agent = Codex(repo)
    repo.sh("ln -s b link")
    body = (
        "*** Update File: a\n*** Move to: e/f\n+*** Add File: no\n*** Delete File: d\n*** Update File: link"
    )
    assert "cannot back up d: it is a folder" in agent.patch(body, warns=True)["systemMessage"]
    assert backed_up(repo) == ["a", "b", "e/f", "link"]
    agent.stop()
    assert "codex PreToolUse: cannot back up d" in repo.snaps.status().last_hook_error
    agent.before_edit("a")
    assert repo.snaps.status().last_hook_error is None


def test_a_cd_into_another_repository_does_not_split_the_session(repo):
    agent, other = Claude(repo), Repo.create(repo.path.parent / "other")
    agent.env = {"CLAUDE_PROJECT_DIR": str(repo.path)}
    tool_input = {"notebook_path": str(repo.path / "n.ipynb")}
    agent.send("PreToolUse", cwd=str(other.path), tool_name="NotebookEdit", tool_input=tool_input)
    agent.failed("cd ../other && pytest", FAILING)
    assert (backed_up(repo), states(other)) == (["n.ipynb"], [])
    assert repo.snaps.session().records(kind="test") == []


def test_an_agent_that_moves_to_a_linked_work_tree_closes_both_sessions(repo):
    agent, linked = Claude(repo), str(repo.path.parent / "linked")
    agent.env = {"CLAUDE_PROJECT_DIR": str(repo.path)}
    repo.git("worktree", "add", "-q", linked)
    agent.start()
    agent.prompt("there", cwd=linked)
    agent.end(cwd=linked)
    assert states(repo) == ["closed", "closed"]


def test_a_plain_folder_is_recorded_only_between_pre_and_post(tmp_path):
    folder = Repo(tmp_path / "plain")
    folder.write("a", "one\n")
    agent = Claude(folder)
    before = set(tmp_path.rglob("*"))
    agent.start()
    agent.before_edit("a")
    assert set(tmp_path.rglob("*")) == before
    session = folder.snaps.pre("S")
    agent.before_edit("a")
    session.post()
    agent.before_edit("a")
    assert (states(folder), backed_up(folder)) == (["closed"], ["a"])


def test_the_post_lands_although_the_hook_is_killed(repo):
    repo.git("config", "snap.watcher", "false")  # only the hook may hold the lock that tells when to kill it
    agent = Codex(repo)
    agent.start()
    repo.write("a", "last\n")
    command = ["sh", "-c", agent.command("SessionEnd")]
    with open(repo.git_path("gitsnap/store.flock")) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as hook:
            hook.stdin.write(agent.payload("SessionEnd").encode())
            hook.stdin.close()
            wait_until(lambda: is_locked(repo.git_path("gitsnap/worktree.flock")))
            os.killpg(hook.pid, signal.SIGKILL)
    wait_until(lambda: repo.git("for-each-ref", "refs/snapshots/*/post"))
    assert repo.git("show", f"snapshots/{repo.snaps.session().name}/post:a") == "last"


def is_locked(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def test_cursor_gets_replies_in_its_own_shape(repo, session):
    save(session)

    def send(event, **fields):
        common = {
            "cursor_version": "2",
            "conversation_id": "c",
            "cwd": "",
            "workspace_roots": [str(repo.path)],
        }
        payload = "\ufeff\ufeff" + json.dumps({**common, "hook_event_name": event, **fields})
        return repo.snap("hook", "claude", stdin=payload, cwd="..").json

    assert list(send("sessionStart")) == ["additional_context"]
    assert send("beforeSubmitPrompt", prompt="go") == {"continue": True}
    assert send("preToolUse", tool_name="Write", tool_input={"path": "a"}) == {"permission": "allow"}
    assert backed_up(repo) == ["a"]


@pytest.mark.parametrize(
    ("args", "stdin"),
    [((), "{}"), (("vim",), "{}"), (("claude",), b"\xff["), (("codex",), "[" * 100_000)],
    ids=range(4),
)
def test_bad_input_exits_0_with_a_message(repo, args, stdin):
    assert list(repo.snap("hook", *args, stdin=stdin).json) == ["systemMessage"]


def test_an_oversized_event_is_refused_and_kept_for_status(repo):
    assert "over 64 MiB" in repo.snap("hook", "claude", stdin=b" " * (65 << 20)).json["systemMessage"]
    assert "over 64 MiB" in repo.snaps.status().last_hook_error


def modules_loaded(agent, event, **fields):
    script = "import sys; from gitsnap.agents.hook import run_hook; run_hook(['claude']); print(*sys.modules)"
    reply, modules = agent.repo.python(script, stdin=agent.payload(event, **fields)).out.splitlines()
    assert reply == "{}"
    return modules.split()


def test_the_frequent_hooks_stay_light(repo):
    agent = Claude(repo)
    agent.start()
    agent.prompt("go")
    heavy = (
        "click",
        "markdown_it",
        "tomlkit",
        "mcp",
        "gitsnap.api.session",
        "gitsnap.agents.install",
        "gitsnap.capture.worktree",
    )
    edit = modules_loaded(agent, "PreToolUse", tool_name="Write", tool_input={"file_path": "a"})
    assert [name for name in edit if name.startswith((*heavy, "gitsnap.model"))] == []
    assert backed_up(repo) == ["a"]
    fields = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": {"stdout": "done"}}
    shell = modules_loaded(agent, "PostToolUse", **fields)
    assert [name for name in shell if name.startswith((*heavy[:-1], "gitsnap.sessions.evidence"))] == []


@pytest.mark.parametrize(
    ("hide", "later"),
    [
        ("echo local.yml > d/.gitignore", "rm -r d"),
        ("echo local.yml > d/.gitignore", "echo harmless > d/local.yml; rm d/.gitignore"),
        ("git init -q d", "echo harmless > d/local.yml; rm -rf d/.git"),
    ],
)
def test_a_backup_of_a_file_that_was_left_out_then_stays_private(repo, hide, later):
    repo.sh(f"git rm -qr d; git commit -qm gone; mkdir d; {hide}; echo hunter2 > d/local.yml")
    agent = Claude(repo)
    agent.prompt("one")
    agent.before_edit("d/local.yml")
    agent.edit("new", "first\n"), agent.edit("new", "second\n")
    repo.sh(later)
    agent.end()
    assert not repo.has_blob("hunter2\n") and repo.has_blob("first\n")


@pytest.mark.parametrize(
    ("command", "shared"),
    [
        ("cat > .env <<EOF\nDB=hunter2\nEOF\npytest -q > log", "pytest -q"),
        ("echo hunter2 > .env && DB=hunter2 pytest -k 'a b'", "pytest ..."),
        ("mysql -phunter2 && pytest", "...; pytest"),
    ],
)
def test_only_the_test_runner_of_a_shell_command_is_shared(repo, command, shared):
    Claude(repo).failed(command, FAILING)
    session = repo.snaps.session()
    assert session.records(kind="test")[0].command == (command,)
    save(session)
    repo.snaps.apply(session.plan_push())
    other = repo.clone("other")
    other.snaps.fetch()
    assert other.snaps.session(session.name).records(kind="test")[0].command == (shared,)
    assert "hunter2" not in repo.git("cat-file", "--batch-all-objects", "--batch")


def test_a_turn_that_enters_a_linked_work_tree_can_be_undone_there(repo):
    agent, linked = Claude(repo), Repo(repo.path.parent / "linked")
    agent.env = {"CLAUDE_PROJECT_DIR": str(repo.path)}
    agent.prompt("make a work tree")
    repo.git("worktree", "add", "-q", str(linked.path))
    there = {"cwd": str(linked.path)}
    agent.send("PreToolUse", tool_name="Write", tool_input={"file_path": "a"}, **there)
    linked.write("a", "edited\n")
    agent.stop(**there)
    linked.snap("undo", "--yes")
    assert linked.read("a") == "a\n"
