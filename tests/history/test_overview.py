import json
import os
import shutil

import pytest

from gitsnap.conversations.interrupts import was_interrupted
from tests.steps.agent import Agent
from tests.support import Repo

LOOP = "for n in 1 2; do git snap pre i$n; echo $n >> a; git snap post; done"


def listed(repo, **options):
    return {info.name: info for info in repo.snaps.overview(**options)}


def second_tree(repo):
    repo.git("worktree", "add", "-q", "-b", "side", "../side")
    return Repo(repo.path.parent / "side")


def test_it_shows_the_work_of_another_tree_as_it_is_now(repo):
    repo.git("config", "user.name", "Ada")
    side = second_tree(repo)
    agent = Agent(side)
    agent.prompt("mend the parser")
    agent.write("a", "new\nlines\n")
    info = listed(repo)[agent.session.name]
    assert (info.work_tree, info.branch, info.author) == (str(side.path), "side", "Ada")
    assert (info.task, info.working, info.file_count, info.insertions) == ("mend the parser", True, 1, 2)
    agent.stop()
    agent.session.test(["true"])
    info = listed(repo)[info.name]
    assert (info.working, info.verdict) == (False, agent.session.report().verdict)
    side.write("b", "not tested\n")
    assert listed(repo)[info.name].verdict == agent.session.report().verdict
    assert "mend the parser" in repo.snap("list").out


@pytest.mark.parametrize("pruned", [False, True])
def test_a_session_whose_work_tree_is_gone_says_how_to_get_its_work(repo, pruned):
    side = second_tree(repo)
    session = side.snaps.pre("lost")
    side.write("new", "work\n")
    session.checkpoint()
    shutil.rmtree(side.path)
    if pruned:
        repo.git("worktree", "prune")
    assert listed(repo)["lost"].work_tree_gone
    repo.sh(repo.snap("list").out.splitlines()[-1].partition("with: ")[2] + " --yes")
    assert repo.read("new") == "work\n"


def test_iterations_fold_under_their_run_and_are_purged_with_it(repo):
    repo.snaps.pre("other").post()
    repo.snap("run", "-s", "night", "--", "sh", "-c", LOOP)
    text = repo.snap("list").out
    assert "(2 iterations)" in text and "i1" not in text
    assert "\n  i1 " in repo.snap("list", "--full").out
    repo.snap("purge", "night", "--yes")
    assert list(listed(repo)) == ["other"]


def test_only_recent_sessions_are_measured_unless_all_are_asked_for(repo):
    for number in range(11):
        repo.snaps.pre(f"s{number}")
    assert [name for name, info in listed(repo).items() if info.verdict is None] == ["s0"]
    assert listed(repo, full=True)["s0"].file_count == 0


def test_report_prefers_the_open_session_to_a_helper_inside_it(repo):
    mine = repo.snaps.pre("mine")
    repo.snap("run", "-s", "helper", "--", "true")
    assert repo.snaps.session().report().session == "mine"
    mine.post()
    repo.snap("run", "-s", "alone", "--", "true")
    assert repo.snaps.session().report().session == "alone"


def test_a_conversation_that_was_left_open_does_not_hide_a_later_run(repo):
    agent = Agent(repo)
    agent.prompt()
    repo.snap("run", "-s", "helper", "--", "true")
    assert repo.snaps.session().report().session == agent.session.name
    agent.write("a", "more\n")
    agent.stop()
    assert repo.snaps.session().report().session == agent.session.name
    repo.snap("run", "-s", "night", "--", "true")
    assert repo.snaps.session().report().session == "night"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["", " for tool use"])
def test_a_turn_that_the_user_interrupted_is_not_working(repo, tmp_path, how):
    transcript, agent = tmp_path / "transcript.jsonl", Agent(repo)

    def working_after(role, text):
        said = {"type": role, "message": {"content": [{"type": "text", "text": text}]}}
        with transcript.open("a") as file:
            file.write(f'{json.dumps(said)}\n{{"type": "file-history-snapshot"}}\n')
        return listed(repo)[agent.session.name].working

    agent.prompt(transcript=str(transcript))
    assert listed(repo)[agent.session.name].working
    assert working_after("assistant", "[Request interrupted by user] is what it says")
    assert not working_after("user", f"[Request interrupted by user{how}]")
    os.utime(transcript, (1, 1))
    agent.prompt("go on", transcript=str(transcript))
    assert listed(repo)[agent.session.name].working  # the hook comes before the prompt is written down
    assert working_after("user", "go on")


def test_codex_tells_of_an_interrupt_in_its_own_way(tmp_path):
    transcript = tmp_path / "rollout.jsonl"
    for kinds, expected in (
        (["turn_aborted", "token_count"], True),
        (["turn_aborted", "task_started"], False),
    ):
        transcript.write_text(
            "".join(json.dumps({"type": "event_msg", "payload": {"type": k}}) + "\n" for k in kinds)
        )
        assert was_interrupted("codex", str(transcript), since=0) == expected


@pytest.mark.slow
def test_an_iteration_has_the_verdict_that_log_gives_it(repo):
    each = "git snap pre i$n; echo $n >>a; git snap test -- $n; git snap post"
    repo.snap("run", "-s", "night", "--", "sh", "-c", f"for n in false true; do {each}; done")
    verdict = listed(repo, full=True)["itrue"].verdict
    assert verdict.state == "doubtful" and verdict == repo.snaps.session("night").log()[0].verdict
