"""What the hooks add to a turn of the real Claude Code, in its sandbox and against the scripted model."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path

from tests.benchmarks.timing import EMPTY_PYTHON, Step, medians, row
from tests.real_agents.driver import drivers
from tests.real_agents.rig import Rig
from tests.support import Repo

CALLS = 50


def _milliseconds(rig, name):
    """Time a headless run in which every other call writes a file, and the others run a command."""
    tools = rig.tools
    calls = [tools.shell("true") if n % 2 else tools.write(f"{name}-{n}.txt", name) for n in range(CALLS)]
    rig.model.script(name, *calls)
    started = time.perf_counter()
    rig.run(*tools.headless(name, False))
    elapsed = (time.perf_counter() - started) * 1000
    assert not rig.model.scripts[name]
    rig.wait_for_posts()
    return elapsed


def _keep_only_the_sessions_hooks(rig):
    file = rig.home / ".claude/settings.json"
    settings = json.loads(file.read_text())
    settings["hooks"] = {name: settings["hooks"][name] for name in ("SessionStart", "SessionEnd")}
    file.write_text(json.dumps(settings))


def under_claude(tree, rounds):
    """A turn's cost is what all hooks add to a run that has those of the session's start and end."""
    if not (agents := os.environ.get("GITSNAP_TEST_AGENTS")):
        return row("a turn under Claude Code", "skipped: set GITSNAP_TEST_AGENTS and run .ci/install-agents")
    tree.reset()
    shutil.rmtree(Path.home().parent / "etc", ignore_errors=True)  # the last sandbox's
    rig, times = Rig(drivers()["claude"], Repo(tree.path), Path(agents).resolve(), "claude"), {}
    try:
        rig.run("git", "status")  # the files have another owner in here, so git would read them all each time
        for number in range(1 + max(1, rounds // 2)):
            for mode in ("none", "session", "watched", "unwatched"):
                rig.run("git", "snap", "uninstall", "claude") if mode == "none" else rig.install()
                if mode == "session":
                    _keep_only_the_sessions_hooks(rig)
                tree.sh(f"git config snap.watcher {str(mode == 'watched').lower()}; git clean -qf")
                times.setdefault(mode, []).append(_milliseconds(rig, f"turn-{mode}-{number}"))
    finally:
        rig.close()
        tree.sh("git config --unset snap.watcher; git status")
    ms = {mode: statistics.median(values[1:]) for mode, values in times.items()}
    python = medians({"": Step(EMPTY_PYTHON, tree.path)}, 21)[""]
    for mode, target in (("watched", 6), ("unwatched", None)):
        added = (ms[mode] - ms["session"]) / CALLS
        what = f"{tree.name}, {mode}: added to each call of a turn under Claude Code / empty Python"
        row(what, f"{added:.0f} / {python:.0f} ms", added / python, target)
    return row(f"{tree.name}: added by the session's start and end", f"{ms['session'] - ms['none']:.0f} ms")
