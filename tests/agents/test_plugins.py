"""The installed plugins, under Node with a stand-in for the agent."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

FILES = {"pi": ".pi/agent/extensions/git-snap.js", "opencode": ".config/opencode/plugins/git-snap.js"}
# Each leaves the handlers in `hooks`, and the arguments of a prompt in `prompt`.
HOSTS = {
    "pi": """
        const hooks = {}
        plugin({ on: (name, handler) => (hooks[name] = handler) })
        const sessionManager = { getSessionId: () => "one", getSessionFile() {} }
        const prompt = ["before_agent_start", { prompt: "x".repeat(1e6) }, { cwd: ".", sessionManager }]
    """,
    "opencode": """
        const parents = { child: "one" }
        const client = { session: { get: async ({ path }) => ({ data: { parentID: parents[path.id] } }) } }
        const hooks = await plugin.server({ directory: ".", client })
        const says = (sessionID, text) => ({ message: { sessionID }, parts: [{ type: "text", text }] })
        const prompt = ["chat.message", {}, says("one", "x".repeat(1e6))]
    """,
}


def play(repo, agent, program, script, *arguments):
    """Install the plugin, put a shell script in the place of git-snap, and run some JavaScript."""
    link = repo.path.parent / "git-snap"
    link.symlink_to(shutil.which("git-snap"))
    assert repo.run(str(link), "install", agent, "--hooks").code == 0
    link.unlink()
    if program:
        link.write_text(f"#!/bin/sh\n{program}\n")
        link.chmod(0o755)
    shutil.copy(Path.home() / FILES[agent], repo.path / "plugin.mjs")
    repo.write("host.mjs", f'import plugin from "./plugin.mjs"\n{HOSTS[agent]}\n{script}')
    result = repo.run("node", "host.mjs", *arguments)
    assert (result.code, result.err) == (0, "")
    return result.out


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize("program", [None, "echo nonsense; exit 2", "echo null"])
def test_a_plugin_never_throws(repo, agent, program):
    script = """
        const answers = [await hooks[prompt[0]](...prompt.slice(1))]
        for (const hook of Object.values(hooks)) answers.push(await hook(), await hook({}, {}))
        console.log(answers.every((answer) => answer === undefined))
    """
    assert play(repo, agent, program, script) == "true\n"


def test_a_subagents_calls_and_typing_in_mid_turn_belong_to_the_turn(repo):
    script = """
        const event = (type, properties) => hooks.event({ event: { type, properties } })
        const call = (sessionID, tool) => hooks["tool.execute.before"]({ sessionID, tool }, { args: {} })
        await hooks["chat.message"]({}, says("one", "first"))
        await call("one", "task")
        await hooks["chat.message"]({}, says("child", "delegated"))
        await call("child", "write")
        const part = { type: "tool", sessionID: "child", tool: "write", state: { status: "error" } }
        await event("message.part.updated", { part })
        await event("session.idle", { sessionID: "child" })
        await hooks["chat.message"]({}, says("one", "and also"))
        await hooks["experimental.text.complete"]({ sessionID: "one" }, { text: "Done." })
        void event("session.idle", { sessionID: "one" })
        await hooks.dispose()
    """
    play(repo, "opencode", "cat >> sent; echo >> sent; echo {}", script)
    sent = [json.loads(line) for line in repo.read("sent").splitlines()]
    assert {event["session_id"] for event in sent} == {"one"}
    assert [event["hook_event_name"] + "+" * event.get("continues", False) for event in sent] == [
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
        *("UserPromptSubmit+", "Stop", "SessionEnd"),
    ]
    assert sent[-2]["last_assistant_message"] == "Done."


def test_requests_and_prompts_wait_for_the_brief_that_a_compaction_brings(repo):
    script = """
        await hooks["chat.message"]({}, says("one", "first"))
        void hooks.event({ event: { type: "session.compacted", properties: { sessionID: "one" } } })
        const request = { system: [] }
        void hooks["experimental.chat.system.transform"]({ sessionID: "one" }, request)
        const next = says("one", "second")
        await hooks["chat.message"]({}, next)
        console.log(request.system[0], next.parts.at(-1).text)
    """
    reply = json.dumps({"hookSpecificOutput": {"additionalContext": "the brief"}})
    assert play(repo, "opencode", f"grep -q compact && echo '{reply}'", script) == "the brief the brief\n"


def test_a_shared_server_ends_a_conversation_that_stays_idle(repo):
    script = """
        const timers = new Set()
        globalThis.setTimeout = (call, _, id) => (timers.add((call = call.bind(null, id))), call)
        globalThis.clearTimeout = (call) => timers.delete(call)
        const minutesPass = () => Promise.all([...timers].map((call) => call()))
        for (const text of ["first", "second"]) {
          await hooks["chat.message"]({}, says("one", text))
          await minutesPass()
          await hooks.event({ event: { type: "session.idle", properties: { sessionID: "one" } } })
          await minutesPass()
        }
        await hooks.dispose()
    """
    play(repo, "opencode", "cat >> sent; echo >> sent; echo {}", script, "--service")
    sent = [json.loads(line)["hook_event_name"] for line in repo.read("sent").splitlines()]
    assert sent == ["SessionStart", *["UserPromptSubmit", "Stop", "SessionEnd"] * 2]
