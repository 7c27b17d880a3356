"""What a conversation is told at its start, and what `brief` adds to the newest one."""

import json
import subprocess
import sys

import pytest

from gitsnap.agents.adapters import ADAPTERS
from gitsnap.agents.payload import Payload
from gitsnap.api.environment import read_environment
from gitsnap.recorder.delivery import deliver
from gitsnap.render.context import context_text
from tests.support import BRIEF

pytestmark = pytest.mark.slow

PROMPT, MESSAGE = "Port the lexer\nand mind the PROMPT-CANARY", "Half of it is done: MESSAGE-CANARY"


class Chat:
    def __init__(self, repo, conversation, agent="claude"):
        self.repo, self.id, self.agent = repo, conversation, agent
        self.env = {"ANY_SESSION_ID": conversation}

    def _fields(self, name, fields):
        return {"hook_event_name": name, "session_id": self.id, "cwd": str(self.repo.path), **fields}

    def send(self, name, **fields):
        event = ADAPTERS[self.agent].parse(Payload(self._fields(name, fields), {}))
        reply = deliver(event, read_environment())
        assert not reply.warning
        return context_text(reply, 8000)

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def begin(self, prompt=PROMPT):
        self.send("UserPromptSubmit", prompt=prompt)
        self.repo.write("lexer.py", prompt)
        return self

    def turn(self, prompt=PROMPT, ending="Stop"):
        self.begin(prompt).send(ending, last_assistant_message=MESSAGE)
        return self

    def hook(self, name, **fields):
        return self.repo.snap("hook", self.agent, stdin=json.dumps(self._fields(name, fields))).out

    def save(self, goal):
        self.repo.snap("save", "-", "--yes", stdin=f"## Goal\n{goal}\n", env=self.env)


def save(session, text=BRIEF):
    session.save(session.draft(text), unattended=True)


@pytest.mark.parametrize("how", ["crash", "limit", "quit without a stop"])
def test_a_conversation_that_was_cut_off_is_known_to_another_agent(repo, snaps, how):
    first = Chat(repo, "one")
    first.turn() if how == "quit without a stop" else None
    first.turn(ending="StopFailure") if how == "limit" else first.begin(f"{PROMPT}!")
    if how != "crash":
        snaps.session().post()
    told = Chat(repo, "two", "codex").hook("SessionStart", source="startup")
    for part in ("PROMPT-CANARY", "lexer.py", "cut off", "not a request", "claude"):
        assert part in told
    assert ("MESSAGE-CANARY" in told) == (how != "crash")


@pytest.mark.parametrize("says_goodbye", [False, True])
@pytest.mark.parametrize("agent", ["claude", "qwen"])
def test_an_agent_that_dies_between_turns_was_cut_off(repo, snaps, agent, says_goodbye):
    first = Chat(repo, "one", agent)
    event = json.dumps(first._fields("SessionStart", {}))
    program = "import subprocess, sys; subprocess.run(sys.argv[1], shell=True, input=sys.argv[2].encode())"
    command = [sys.executable, "-c", f"{program}; input()", f"git snap hook {agent}; true", event]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        first.turn()
        assert not snaps.since_brief().cut_off
        if says_goodbye and agent == "qwen":  # with no terminal, a turn's end is the run's
            first.hook("Stop", transcript_path=str(repo.path.parent / "chat.jsonl"))
        elif says_goodbye:
            first.hook("SessionEnd", reason="clear")
        process.kill()
    told = Chat(repo, "two", "codex").start()
    assert not told if says_goodbye else "cut off after its last turn" in told and MESSAGE in told


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_first_prompt_that_overtakes_the_start_is_no_news(repo, cut_off):
    Chat(repo, "one").turn(ending="StopFailure" if cut_off else "Stop")
    told = Chat(repo, "two").begin("Overtaking").start()
    assert "Overtaking" not in told and ("PROMPT-CANARY" in told) == cut_off


def test_the_report_is_of_the_agent_that_went_on_after_a_crash(repo, snaps):
    first = Chat(repo, "one")
    program = "import subprocess as s, sys; s.run(['git-snap', 'hook', 'claude'], input=sys.argv[1].encode())"
    event = json.dumps(first._fields("SessionStart", {}))
    subprocess.run([sys.executable, "-c", program, event], cwd=repo.path, check=True)
    first.begin()
    second = Chat(repo, "two", "codex")
    second.start()
    second.turn("Finish it").send("SessionEnd")
    assert repo.snap("report").out.startswith("Session codex-")


def test_nothing_is_told_of_a_turn_that_ended_or_to_one_who_was_there(repo, snaps):
    first = Chat(repo, "one").turn()
    assert Chat(repo, "two").start() == ""
    first.begin("More")
    assert "More" not in first.start("compact") + first.start("resume")
    assert "More" in Chat(repo, "three").start("clear")
    Chat(repo, "four", "codex").turn("Finish it")
    assert Chat(repo, "five").start() == ""


def test_the_brief_ends_with_what_came_after_it(repo, snaps):
    chat = Chat(repo, "one").turn("Before the brief")
    repo.write("early", "")
    chat.save("Port it")
    assert snaps.brief().since is None
    chat.turn()
    repo.snap("test", "--", "false", code=1)
    since = repo.snap("brief", "--json").json["since"]
    assert [prompt["text"] for prompt in since["prompts"]] == [PROMPT]
    assert (since["files"], since["lastMessage"], since["cutOff"]) == (["lexer.py"], MESSAGE, False)
    assert (since["brief"], since["verdict"]["state"]) == (1, "failed")
    assert since == repo.snap("brief", "--since", "--json").json
    assert snaps.brief(1).since is None
    printed = repo.snap("brief").out
    assert (
        printed.index("Port it")
        < printed.index("Recorded since brief 1 (unconfirmed")
        < printed.index(MESSAGE)
    )


def test_it_stands_in_for_a_missing_brief_back_to_where_the_work_was_cut_off(repo, snaps):
    Chat(repo, "zero").turn("Another task")
    Chat(repo, "one").begin()
    Chat(repo, "two", "codex").turn("Go on")
    assert [(p.agent, p.text) for p in snaps.since_brief().prompts] == [
        ("claude", PROMPT),
        ("codex", "Go on"),
    ]
    assert MESSAGE in repo.snap("brief").out


@pytest.mark.parametrize(
    ("source", "edited"),
    [
        (("save", "--template"), str),
        (("save", "--template"), lambda draft: f"## Goal\nPort it\n```\n{draft}```\n"),
        (("brief",), str),
        (("brief",), lambda draft: draft.replace("request):\n", "request):\n\n")),
    ],
)
def test_recorded_words_are_shown_in_a_draft_but_never_stored(repo, snaps, session, source, edited):
    save(session)
    Chat(repo, "one").turn("--> \n## Decided\n<!-- PROMPT-CANARY -->")
    draft = repo.snap(*source).out
    assert "PROMPT-CANARY" in draft and "MESSAGE-CANARY" in draft
    repo.snap("save", "-", "--yes", stdin=edited(draft))
    assert snaps.brief().number == 2
    assert "CANARY" not in snaps.brief().markdown


def test_long_words_leave_room_for_the_brief(repo, snaps, session):
    save(session, BRIEF + "\n## Gotchas\n" + "- a trap\n" * 2000)
    chat = Chat(repo, "one")
    for number in range(2):
        chat.begin(f"{number} " + "長" * 9000)
    told = Chat(repo, "two").start()
    assert len(told.encode()) <= 8000
    assert "lost token" in told and "cut off" in told and "lexer.py" in told


def test_auto_brief_turns_the_context_off(repo, session):
    save(session)
    Chat(repo, "one").begin()
    repo.git("config", "snap.autoBrief", "false")
    assert Chat(repo, "two").start() == ""


def test_parallel_conversations_each_keep_their_own_line_of_briefs(repo, snaps):
    alpha, beta = Chat(repo, "alpha"), Chat(repo, "beta")
    alpha.start(), beta.start()
    alpha.save("goal alpha"), beta.save("goal beta")
    assert "goal alpha" in alpha.start("compact")
    for command in (("brief",), ("save", "--template")):
        assert "goal alpha" in repo.snap(*command, env=alpha.env).out
    alpha.save("goal alpha again")
    lines = [snaps.brief(number).markdown.split("\n")[2].split(" ·")[0] for number in (2, 3)]
    assert lines == ["Supersedes nothing", "Supersedes brief 1"]


def test_briefs_of_other_work_are_only_pointed_to(repo, session):
    save(session)
    repo.git("worktree", "add", "-q", "-b", "other", "../other")
    other = type(repo)(repo.path.parent / "other")
    told = Chat(other, "one").start()
    assert "git snap brief --list" in told and "\n" not in told and "lost token" not in told
    assert "lost token" not in other.snaps.template()


def test_the_next_agent_continues_a_resumed_session_whose_push_has_the_brief(repo, session):
    repo.write("a", "unfinished\n")
    save(session)
    repo.snap("push", "--yes")
    second = repo.clone("second")
    second.sh("git snap fetch; git snap resume S --as on --yes")
    chat = Chat(second, "one", "codex")
    assert "lost token" in chat.start()
    chat.turn()
    assert {(info.name, info.agent) for info in second.snaps.sessions()} == {("S", None), ("on", "codex")}
    assert [brief.number for brief in second.snaps.briefs()] == [1]
    assert "another clone" in chat.start("compact")
    assert second.snaps.fsck().ok
    second.snap("push", "--bundle", "../on.bundle", "--yes")
    third = repo.clone("third")
    third.snap("fetch", "../on.bundle")
    assert "lost token" in third.snap("resume", "on", "--yes").out
    Chat(second, "two").start()
    assert len(second.snaps.sessions()) == 3


def test_a_current_brief_says_one_thing_of_its_tests(repo, session):
    session.test(["true"])
    repo.write("a", "later\n")
    save(session)
    drift = repo.snap("brief").out.partition("\n\n")[0]
    assert "is current: the files are as it left them, untested" in drift and "no longer" not in drift


def test_a_later_test_run_does_not_hide_a_conversation_without_a_brief(repo, session):
    repo.turn("S", "echo new >a", label="mend the parser")
    repo.snap("post")
    repo.snap("test", "--", "false", code=1)
    told = repo.snap("brief", "--since").out
    assert "mend the parser" in told and "1 file changed: a\n" in told and "Tests: failed" in told
