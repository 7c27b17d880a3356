"""Conversations rewind, travel, and are known to the next agent."""

import shlex

import pytest

from tests.real_agents.rig import wait_until
from tests.real_agents.scenes import turn_ended

each = pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot", "qwen", "pi"])
WORDS = ("apricot", "bramble", "cobalt")


def work_on(rig, word):
    rig.ask(f"Prompt {word}", rig.tools.shell(f"echo 1 > {word}"), f"Answer {word}", resume=word != WORDS[0])


def go_on(rig, printed, *steps):
    """Run the printed command, with one prompt in place of a terminal."""
    program, *arguments = shlex.split(printed.partition("conversation:\n")[2].partition("\n")[0])
    *headless, prompt = rig.tools.headless("Go on now", False)
    assert program == headless[0]
    at = len(headless) - (headless[-1] == "-p")
    rig.ask(prompt, *steps, command=[*headless[:at], *arguments, *headless[at:], prompt])


def remembered(rig):
    return [word for word in WORDS for who in ("Prompt", "Answer") if rig.model.heard(f"{who} {word}")]


def rewind(rig, turn):
    return rig.run("git", "snap", "rewind", turn, "--conversation", "--yes").out


@each
def test_after_a_rewind_the_model_knows_only_the_turns_before(name, repo, hooked):
    rig = hooked(name)
    work_on(rig, "apricot")
    files = repo.files()
    work_on(rig, "bramble")
    work_on(rig, "cobalt")
    messages = repo.snaps.session().conversation("@2").messages
    assert [message.role for message in messages] == ["user", "call", "result", "agent"]
    assert (messages[0].text, messages[-1].text) == ("Prompt bramble", "Answer bramble")
    go_on(rig, rewind(rig, "@2"))
    assert remembered(rig) == ["apricot"] * 2
    assert not rig.model.heard("bramble")
    assert repo.files() == files


@pytest.mark.parametrize(
    ("name", "compact"), [("claude", "/compact"), ("codex", "/compact"), ("gemini", "/compress")]
)
def test_a_rewind_goes_to_either_side_of_a_compaction(name, compact, repo, hooked):
    rig = hooked(name)
    rig.model.tokens = 100_000  # or Gemini CLI finds that a summary saves nothing
    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    for word in WORDS:
        if word == "cobalt":
            rig.type(compact, until=lambda: any(w in rig.screen() for w in ("ompacted", "compressed from")))
        rig.model.script(f"Prompt {word}", rig.tools.write(word, "1\n"), f"Answer {word}")
        rig.type(f"Prompt {word}")
        rig.wait_for(f"Answer {word}")
        wait_until(lambda: turn_ended(rig))
    assert rig.model.heard("Nothing much.")
    rig.quit()
    session = repo.snaps.session().name
    go_on(rig, rewind(rig, f"{session}/@3"))
    assert rig.model.heard("Nothing much.") and not rig.model.heard("cobalt")
    go_on(rig, rewind(rig, f"{session}/@2"))
    assert remembered(rig) == ["apricot"] * 2 and not rig.model.heard("Nothing much.")
    assert [word for word in WORDS if repo.exists(word)] == ["apricot"]


@each
def test_it_goes_on_in_another_clone_under_another_home(name, repo, hooked):
    rig = hooked(name)
    work_on(rig, "apricot")
    work_on(rig, "bramble")
    session = repo.snaps.session().name
    rig.run("git", "snap", "push", "--conversation", "--yes")
    other = repo.clone("other")
    repo.path.rename(repo.path.with_name("gone"))
    rig.move(other, rig.home.with_name("another-home"))
    rig.install()
    rig.run("git", "snap", "fetch")
    printed = rig.run("git", "snap", "resume", session, "--as", "on", "--conversation", "--yes").out
    go_on(rig, printed, rig.tools.shell("cat apricot bramble > both"))
    assert remembered(rig) == ["apricot", "apricot", "bramble", "bramble"]
    assert other.read("both") == "1\n1\n"
    assert other.snaps.session("on").show("@1").paths == ("both",)


@pytest.mark.parametrize(
    ("first", "second"), [("claude", "codex"), ("codex", "gemini"), ("gemini", "claude")]
)
def test_work_that_is_cut_off_in_one_agent_is_known_to_another(first, second, repo, hooked):
    rig = hooked(first)
    rig.model.script(
        "Port the lexer", rig.tools.write("lexer.py", "half\n"), rig.tools.shell("touch ../hung; sleep 99")
    )
    rig.open_terminal(*rig.tools.headless("Port the lexer", False), ready="")
    wait_until(lambda: repo.exists("../hung"), rig.screen)
    rig.crash()
    rig = hooked(second)
    rig.model.script("Carry on", "Yes.")
    rig.run(*rig.tools.headless("Carry on", False))
    for told in ("Port the lexer", "lexer.py", "cut off", first):
        assert rig.model.heard(told)
    killed = next(info.name for info in repo.snaps.sessions() if info.agent == first)
    assert repo.snaps.session(killed).conversation("@1").messages[0].text == "Port the lexer"


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("gemini", "claude"), ("qwen", "claude")])
def test_a_crash_between_turns_is_known_to_another_agent(first, second, repo, hooked):
    rig = hooked(first)
    rig.open_terminal(*rig.tools.interactive, ready=rig.tools.ready)
    rig.model.script("Port the lexer", rig.tools.write("lexer.py", "half\n"), "Half is done")
    rig.type("Port the lexer")
    rig.wait_for("Half is done")
    wait_until(lambda: turn_ended(rig))
    assert "cut off" not in rig.run("git", "snap", "brief").out
    rig.crash()
    rig = hooked(second)
    rig.model.script("Carry on", "Yes.")
    rig.run(*rig.tools.headless("Carry on", False))
    assert rig.model.heard("cut off after its last turn") and rig.model.heard("Half is done")
