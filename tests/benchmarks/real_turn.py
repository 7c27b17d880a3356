"""What the hooks add to a turn of the real Claude Code, in its sandbox and against the scripted model."""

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


def under_claude(tree, rounds):
    if not (agents := os.environ.get("GITSNAP_TEST_AGENTS")):
        return row("a turn under Claude Code", "skipped: set GITSNAP_TEST_AGENTS and run .ci/install-agents")
    tree.reset()
    shutil.rmtree(Path.home().parent / "etc", ignore_errors=True)  # the last sandbox's
    rig, times = Rig(drivers()["claude"], Repo(tree.path), Path(agents).resolve(), "claude"), {}
    try:
        for number in range(max(1, rounds // 4)):
            for mode in ("bare", "true", "false"):
                rig.run("git", "snap", "uninstall", "claude") if mode == "bare" else rig.install()
                tree.sh(f"git config snap.watcher {str(mode == 'true').lower()}")
                times.setdefault(mode, []).append(_milliseconds(rig, f"turn-{mode}-{number}"))
    finally:
        rig.close()
    python = medians({"": Step(EMPTY_PYTHON, tree.path)}, 21)[""]
    for mode, name, target in (("true", "with", 6), ("false", "without", None)):
        added = (statistics.median(times[mode]) - statistics.median(times["bare"])) / CALLS
        what = f"{tree.name}: added to each call under Claude Code, {name} the watcher / empty Python"
        row(what, f"{added:.0f} / {python:.0f} ms", added / python, target)
    return None
