"""An event that two sets of hooks send counts once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events as kinds
from gitsnap.recorder import repeats
from gitsnap.recorder.delivery import deliver
from gitsnap.recorder.events import Event, ToolCall
from gitsnap.recorder.recorder import Recorder
from tests.agents.players import FAILING, Claude
from tests.support import BRIEF


@pytest.fixture
def handled(repo, monkeypatch):
    """Return a function that delivers events, named in short, and returns those that reach the recorder."""
    monkeypatch.setattr(repeats, "_now_ms", lambda: now[0])
    now, reached = [time.time_ns() // 1_000_000], []

    def handle(self, caller, event):
        now[0] += 20_000 * (event.prompt == "slow")
        reached.append(event.name)
        assert event.prompt != "failing"
        return kinds.Reply()

    def handled(names):
        monkeypatch.setattr(Recorder, "handle", handle)
        for name in names.split():
            word, _, conversation = name.partition("@")
            kind, _, detail = word.partition(":")
            now[0] += 20_000 * (kind == "wait")
            event = Event(kind, name, "any", conversation, str(repo.path), prompt=detail)
            if kind != "wait":
                deliver(event._replace(call=ToolCall(id=detail * ("tool" in kind))), read_environment())
        return " ".join(reached)

    return handled


@pytest.mark.parametrize(
    ("sent", "counted"),
    [
        ("start start prompt prompt turn-end turn-end", "start prompt turn-end"),
        ("start prompt start prompt", "start prompt"),
        ("before-tool:a before-tool:b before-tool:a before-tool:b", "before-tool:a before-tool:b"),
        ("prompt@one prompt@two prompt@one prompt@two", "prompt@one prompt@two"),
        ("prompt:slow prompt:slow", "prompt:slow"),
        ("prompt wait prompt", "prompt prompt"),
        ("prompt:a prompt:b prompt:a", None),
        ("prompt turn-end prompt turn-end", None),
        ("prompt before-tool:a prompt", None),
        ("turn-end before-tool:a turn-end", None),
        ("before-tool:a after-tool:a before-tool:a after-tool:a", None),
        ("start prompt turn-end start", None),
        ("prompt:failing prompt:failing", None),
    ],
)
def test_which_events_count(handled, sent, counted):
    assert handled(sent) == (counted or sent)


def test_two_sets_of_hooks_at_the_same_moment(repo):
    repo.snap("pre")
    repo.snap("save", "--yes", "-", stdin=BRIEF)
    agent = Claude(repo)

    def twice(send, *arguments):
        with ThreadPoolExecutor() as pool:
            return [done.result() for done in [pool.submit(send, *arguments) for _ in range(2)]]

    assert sorted(map(bool, twice(agent.start))) == [False, True]
    for content in ("one\n", "two\n"):
        twice(agent.prompt, "the same words")
        twice(agent.before_edit, "a")
        repo.write("a", content)
        twice(agent.failed, "pytest", FAILING)
        twice(agent.stop)
    session = repo.snaps.session()
    assert [len(session.records(kind=kind)) for kind in ("turn", "backup", "test")] == [2, 2, 2]


def test_a_damaged_list_of_recent_events_costs_nothing(repo):
    repo.write(".git/gitsnap/agents/events-claude", b"\xff 1 2 3\n1\n")
    Claude(repo).prompt("one")
    assert len(repo.snaps.session().records(kind="turn")) == 1


def test_a_prompt_that_is_interrupted_and_sent_again_counts_again(repo):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo.path), "prompt": "go"}
    for second in "1122":  # Copilot gives a prompt no id, but tells each set of hooks the same time
        repo.snap("hook", "copilot", stdin=json.dumps({**event, "timestamp": f"2026-01-01T00:00:0{second}Z"}))
    assert len(repo.snaps.session().records(kind="turn")) == 2
