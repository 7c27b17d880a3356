"""Whose change a step is, and what an undo does with it."""

import json
import time

import pytest

from tests.steps.agent import Agent
from tests.support import refusal


def line(number, text):
    return f"sed -i.old '{number}s/.*/{text}/' a; rm a.old"


def teammate_pushes(repo, script):
    mate = repo.clone("mate")
    mate.sh(script)
    mate.commit("theirs")
    mate.git("push", "-q")


def test_each_change_between_two_looks_is_a_step_with_an_owner(repo, agent):
    agent.write("new", "1")
    repo.write("b", "by hand")
    agent.shell("true")
    agent.shell("rm d/c; echo 2 >new")
    agent.stop()
    assert agent.steps() == [("agent", "new"), ("outside", "b"), ("agent", "d/c", "new")]
    plan = agent.undo()
    assert [kept.path for kept in plan.kept] == ["b"]
    assert repo.git("status", "--porcelain") == " M b"
    agent.undo("@1", all_owners=True)
    assert repo.git("status", "--porcelain") == ""


def test_a_persons_edit_between_two_of_the_agents_stays_in_the_same_file(repo, agent):
    agent.shell(line(1, "agent"))
    repo.sh(line(10, "person"))
    agent.write("a", repo.read("a").replace("20", "agent"))
    agent.stop()
    assert agent.undo().merged == ("a",)
    assert repo.read("a").split() == [*map(str, range(1, 10)), "person", *map(str, range(11, 21))]


def test_an_edit_of_the_agents_own_line_refuses_the_whole_undo(repo, agent):
    agent.shell(line(1, "agent") + "; echo x >new")
    repo.sh(line(1, "person"))
    agent.stop()
    before = repo.files()
    refusal("conflict", agent.undo)
    assert repo.files() == before


@pytest.mark.parametrize("pull", ["git pull -q --ff-only", "git fetch -q; git reset -q --keep origin/main"])
def test_what_a_pull_brings_stays_although_the_same_call_edits_it(repo, agent, pull):
    teammate_pushes(repo, line(1, "theirs") + "; echo t >theirs")
    agent.shell(f"{pull}; {line(20, 'agent')}")
    agent.stop()
    assert agent.steps() == [("incoming", "a", "theirs"), ("agent", "a")]
    agent.undo()
    assert (repo.git("status", "--porcelain"), repo.read("theirs")) == ("", "t\n")


@pytest.mark.parametrize("then", ["true", "git commit -qm squashed"])
def test_what_a_squashed_merge_brings_stays(repo, agent, then):
    teammate_pushes(repo, "echo t >theirs")
    agent.shell(f"git pull -q --squash --no-rebase; {then}")
    agent.write("new", "1")
    agent.stop()
    agent.undo()
    assert repo.exists("theirs") and not repo.exists("new")


def test_the_agents_own_commit_is_its_work_even_through_a_rebase(repo, agent):
    teammate_pushes(repo, "echo t >theirs")
    agent.shell("echo mine >b; git commit -qam mine; git pull -q --rebase")
    agent.stop()
    agent.undo()
    assert (repo.read("b"), repo.read("theirs")) == ("b\n", "t\n")


def user_commits_elsewhere(repo):
    repo.sh(f"git switch -qc side; {line(1, 'user')}; git commit -qam user; git switch -q main")


@pytest.mark.slow
def test_a_return_from_a_side_branch_makes_no_steps_that_cancel(repo, agent):
    time.sleep(1 - time.time() % 1)  # the reflog must tell it from the prompt
    call = agent.begin(tool="Bash", command="edit and commit")
    user_commits_elsewhere(repo)
    repo.sh(f"{line(20, 'agent')}; git commit -qam agent")
    agent.finish(call)
    assert agent.steps() == [("agent", "a")]


@pytest.mark.slow
def test_moves_of_head_before_a_call_are_not_the_calls(repo, agent):
    time.sleep(1 - time.time() % 1)
    user_commits_elsewhere(repo)
    agent.write("a", repo.read("a").replace("10", "agent"))
    time.sleep(1 - time.time() % 1)
    agent.shell(f"{line(20, 'agent')}; git commit -qam agent")
    assert agent.steps() == [("agent", "a"), ("agent", "a")]


@pytest.mark.slow
def test_a_side_branch_that_a_call_makes_and_merges_within_a_second_is_its_work(repo, agent):
    time.sleep(1 - time.time() % 1)
    agent.shell("git switch -qc side; echo 1 >b; git commit -qam mine; git switch -q main; git merge -q side")
    assert agent.steps() == [("agent", "b")]


def diverge(repo):
    teammate_pushes(repo, line(1, "theirs") + "; echo t >theirs")
    repo.sh(line(1, "ours") + "; echo o >ours")
    repo.commit("ours")


@pytest.mark.parametrize(
    ("pull", "finish"),
    [
        ("--no-rebase", "true"),
        ("--no-rebase", "git commit -qm merged"),
        ("--no-rebase", "git merge --abort"),
        ("--rebase", "git -c core.editor=true rebase --continue"),
        ("--rebase", "git rebase --abort"),
    ],
)
def test_a_pull_that_stops_at_a_conflict_stays_with_its_resolution(repo, agent, pull, finish):
    diverge(repo)
    agent.shell(f"git pull {pull}")
    agent.write("a", "resolved\n")
    agent.shell(f"git add a; {finish}")
    merged = repo.files()
    agent.write("new", "1")
    agent.stop()
    agent.undo()
    assert repo.files() == merged


def test_resolving_a_conflict_that_the_turn_found_is_the_agents_work(repo, agent):
    diverge(repo)
    repo.run("git", "pull", "--no-rebase")
    conflicted = repo.files()
    agent.prompt("resolve it")
    agent.write("a", "resolved\n")
    agent.stop()
    agent.undo()
    assert repo.files() == conflicted


@pytest.mark.parametrize(("fill", "owner"), [("pull -q ../mate", "incoming"), ("commit -qm first", "agent")])
def test_the_first_commits_of_a_branch_have_owners_too(repo, fill, owner):
    teammate_pushes(repo, "echo t >theirs")
    repo.sh("git checkout -q --orphan empty; git rm -qrf .; rm .git/logs/HEAD")
    agent = Agent(repo)
    agent.prompt()
    agent.shell(f"echo 1 >own; git add own; git {fill}" if owner == "agent" else f"git {fill}")
    agent.stop()
    assert [step[0] for step in agent.steps()] == [owner]


def test_another_conversations_work_stays(repo, agent):
    other = Agent(repo, "second")
    other.prompt()
    agent.write("mine", "1")
    other.write("theirs", "1")
    running = other.begin(command="make")
    agent.shell("echo 1 >whose")
    other.finish(running)
    agent.stop()
    other.stop()
    assert agent.steps() == [("agent", "mine"), ("outside", "theirs"), ("uncertain", "whose")]
    assert other.steps() == [("outside", "mine"), ("agent", "theirs"), ("uncertain", "whose")]
    agent.undo()
    assert repo.git("status", "--porcelain") == "?? theirs\n?? whose"


def test_a_change_while_a_background_command_runs_is_uncertain(repo, agent):
    server = agent.begin(command="serve")
    agent.finish(server, still_running=True)
    repo.write("log", "1")
    agent.shell("echo 1 >new")
    agent.finish(server)
    repo.write("later", "1")
    agent.stop()
    assert agent.steps() == [("uncertain", "log"), ("agent", "new"), ("outside", "later")]


@pytest.mark.parametrize(("ends", "owner"), [(True, "agent"), (False, "outside")])
def test_a_call_lasts_until_the_next_event_unless_its_end_comes_after_all(repo, agent, ends, owner):
    slow = agent.begin(command="slow")
    repo.write("early", "1")
    agent.write("b", "1")
    repo.write("late", "1")
    agent.shell("true")
    if ends:
        agent.finish(slow)
    agent.stop()
    assert agent.steps() == [("agent", "early"), ("agent", "b"), (owner, "late")]


def test_a_codex_command_that_is_never_polled_may_write_until_its_end_comes(repo, agent):
    def send(name):
        call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "serve"}}
        payload = {"session_id": "first", "cwd": str(repo.path), "hook_event_name": name, **call}
        repo.snap("hook", "codex", stdin=json.dumps(payload))

    send("PreToolUse")
    agent.shell("true")
    repo.write("log", "1")
    agent.stop()
    agent.prompt()
    repo.write("log", "2")
    agent.shell("echo 1 >new")
    send("PostToolUse")
    repo.write("later", "1")
    agent.stop()
    assert agent.steps(1) == [("uncertain", "log")]
    assert agent.steps(2) == [("uncertain", "log"), ("agent", "new"), ("outside", "later")]


def test_a_file_that_the_turn_ignores_and_then_changes_goes_back(repo, agent):
    repo.write("notes", "mine")
    before = repo.files()
    agent.prompt("ignore it")
    agent.shell("echo notes >>.gitignore")
    agent.shell("echo changed >notes")
    agent.stop()
    agent.undo()
    assert repo.files() == before


def test_with_the_first_releases_hooks_a_turn_counts_whole(repo, agent):
    agent.begin(paths=(str(repo.path / "b"),))
    repo.sh("echo agent >b; echo person >d/c")
    agent.stop()
    assert agent.undo().kept == ()
    assert repo.git("status", "--porcelain") == ""


def test_work_after_a_stop_belongs_to_the_turn_and_what_came_between_does_not(repo, agent):
    agent.write("one", "1")
    agent.stop()
    repo.write("between", "1")
    other = Agent(repo, "second")
    other.prompt()
    other.stop()
    agent.write("two", "1")
    agent.stop()
    agent.prompt("<task-notification>", continues=True)
    agent.write("three", "1")
    agent.stop()
    assert len(agent.session.records(kind="turn")) == 1
    agent.undo()
    assert repo.git("status", "--porcelain") == "?? between"


def test_an_open_turn_is_undone_by_owner_too(repo, agent):
    agent.write("new", "1")
    repo.write("b", "by hand")
    agent.undo()
    assert repo.git("status", "--porcelain") == " M b"


def test_the_agent_hears_of_an_undo_in_mid_turn_although_it_worked_on(repo, agent):
    agent.write("new", "1")
    agent.undo()
    agent.write("more", "1")
    agent.stop()
    assert [item.restore.paths for item in agent.prompt().put_back] == [("new",)]


def test_undo_says_what_it_passes_over_and_when_it_leaves_the_session(repo, agent):
    agent.write("new", "1")
    agent.stop()
    agent.session.post()
    other = Agent(repo, "second")
    other.prompt("only a question")
    other.shell("true")
    other.stop()
    warnings = " ".join(repo.snaps.session().plan_undo().warnings)
    assert f"passing over {other.session.name}/@1" in warnings and "earlier session" in warnings
    agent.undo()
    assert "rewind" not in refusal("nothing-to-undo", repo.snaps.session().plan_undo).hint
