"""What gitsnap printed into the work tree does not carry prompts past a push."""

import json

import pytest

from tests.share.sharing import everything_in, push
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("then", ["true", "git add -A", "git add -A; rm day.html work.bundle"])
def test_they_stay_here(repo, origin, then):
    agent = Agent(repo)
    agent.prompt("PRIVATE WORDS")
    agent.shell("echo '<p>ordinary' >index.html")
    agent.stop()
    repo.sh("git snap report --html >day.html; git snap push --bundle work.bundle --yes")
    assert "PRIVATE WORDS" in repo.read("day.html")
    repo.sh(then)
    push(repo)
    sent = everything_in(origin)
    assert "<p>ordinary" in sent and "PRIVATE WORDS" not in sent and "git bundle" not in sent


@pytest.fixture
def agent(repo):
    agent = Agent(repo)
    agent.prompt('PRIVATE "é" WORDS that go on for longer than any table has room for\nand a second line')
    agent.shell("echo ordinary >ordinary")
    agent.stop()
    return agent


@pytest.mark.parametrize("command", ["report --html >", "save --template >", "push --yes --bundle "])
def test_neither_push_nor_keep_takes_them_under_another_name(repo, origin, agent, command):
    agent.prompt()
    agent.shell(f"git snap {command}saved")
    agent.stop()
    push(repo)
    sent = everything_in(origin)
    assert "ordinary" in sent and "PRIVATE" not in sent and "git bundle" not in sent
    repo.sh("git snap keep --branch kept --yes")
    assert "saved" not in repo.git("ls-tree", "--name-only", "kept")


def test_the_backup_of_a_draft_stays(repo, origin, agent):
    repo.sh("git snap save --template >draft.md; git snap backup draft.md; echo filled in >draft.md")
    push(repo)
    sent = everything_in(origin)
    assert "filled in" in sent and "PRIVATE" not in sent


def test_a_draft_in_a_nested_repository_stays(repo, origin, agent):
    repo.sh("git init -q sub; echo inside >sub/file; git snap save --template >sub/draft.md")
    repo.sh("git snap push --recurse-submodules --yes")
    sent = everything_in(origin)
    assert "inside" in sent and "PRIVATE" not in sent


def test_the_gate_refuses_saved_output_that_quotes_a_prompt(repo, origin, agent):
    commands = [
        "log",
        "log --json",
        "show @1",
        "show @1 --json",
        "list",
        "list --json",
        "list --full",
        "list --kind turn",
        "list $(git snap log | awk 'NR == 1 { print $2 }')",
        "why ordinary:1",
        "brief",
        "keep --branch kept --dry-run",
        "keep --branch kept --dry-run --json",
        "bisect --yes -- test ! -e ordinary",
    ]
    for number, command in enumerate(commands):
        repo.sh(f"git snap {command} >../out 2>&1; mv ../out saved{number}")
    repo.sh("git snap log --json | grep -v session >ids; git snap report >report; git snap status >status")
    expected = {"ids", *(f"saved{number}" for number in range(len(commands)))}
    assert {finding.path for finding in repo.snaps.plan_push().findings} == expected
    repo.sh("git snap pre later")
    assert {finding.path for finding in repo.snaps.plan_push(["later"]).findings} == expected


def test_the_gate_refuses_a_copy_of_a_transcript_with_a_prompt_recorded_here(repo, agent):
    uuid = "0b9f1c52-7d3e-4a61-9c08-5e2f6a7b8c9d"
    openings = {
        "claude": {"type": "user", "sessionId": uuid},
        "codex": {"timestamp": "2031-01-02", "type": "session_meta", "payload": {"id": uuid}},
        "pi": {"type": "session", "version": 3, "id": uuid},
    }
    prompt = 'PRIVATE "é" WORDS that go on for longer'
    for name, opening in openings.items():
        for path, said in ((name, prompt), (f"fixtures/{name}", "a made-up prompt")):
            lines = (json.dumps(e, separators=",:", ensure_ascii=False) for e in (opening, {"text": said}))
            repo.write(path, "\n".join(lines))
    repo.write("PROMPT.md", f"{prompt}\n{repo.read('fixtures/pi')}")
    repo.write("reply.json", json.dumps({"sessionId": uuid, "text": prompt}, indent=2))
    found = {finding.path: finding.rule for finding in repo.snaps.plan_push().findings}
    assert found == dict.fromkeys(openings, "a prompt, in an agent's transcript")


def test_a_prompt_file_passes_and_so_does_a_committed_log(repo, origin):
    repo.sh("git snap pre night; echo 'Work all night on the parser' >PROMPT.md")
    agent = Agent(repo)
    agent.prompt("Work all night on the parser")
    agent.shell("echo ordinary >ordinary")
    agent.stop()
    repo.sh("git snap log >log; git add log; git commit -qm log")
    assert "Work all night" in repo.read("log")
    assert not repo.snaps.plan_push().findings


@pytest.mark.parametrize("by_agent", [False, True])
def test_the_gate_refuses_a_saved_report_with_a_command_as_typed(repo, by_agent):
    repo.write("pytest", "#!/bin/sh\necho '1 passed in 0.1s'\n")
    repo.sh("chmod +x pytest; git snap pre S")
    command = "./pytest -q --db='hunter2 é'"
    if by_agent:
        agent = Agent(repo)
        agent.prompt(), agent.shell(f"cd .\n{command}"), agent.stop()
    else:
        repo.sh(f"git snap test -- {command}")
    repo.write("Makefile", command)
    commands = [
        "report",
        "report --json",
        "report --markdown",
        "status",
        "status --json",
        "log",
        "list S",
        "",
    ]
    for number, saved in enumerate(commands):
        repo.sh(f"git snap {saved} >../out; mv ../out saved{number}")
    typed = {path.name for path in repo.path.glob("saved*") if "hunter2" in path.read_text()}
    assert "saved1" in typed and {finding.path for finding in repo.snaps.plan_push().findings} == typed
