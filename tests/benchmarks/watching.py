"""What the watcher saves, and what it costs while it waits."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.benchmarks.timing import EMPTY_PYTHON, SNAP, Step, hook, medians, row, run

EDITED = 20
_CALLS = count()


@contextlib.contextmanager
def _watched(tree):
    """Yield the pid of the tree's watcher."""
    tree.reset()
    run(hook(tree.path, "SessionStart", source="startup"))
    try:
        yield json.loads(tree.sh(f"{SNAP} watch --detach --json"))["pid"]
    finally:
        tree.sh(f"{SNAP} watch --stop")


@contextlib.contextmanager
def _watchman():
    """Run a Watchman of our own, and yield what makes jj use it."""
    with tempfile.TemporaryDirectory() as folder:
        files = [f"--{name}={folder}/{name}" for name in ("sockname", "logfile", "statefile", "pidfile")]
        with subprocess.Popen(["watchman", "--foreground", *files]) as server:
            try:
                while not os.path.exists(f"{folder}/sockname") and server.poll() is None:
                    time.sleep(0.05)
                os.environ["WATCHMAN_SOCK"] = f"{folder}/sockname"
                yield ["--config=fsmonitor.backend=watchman"]
            finally:
                os.environ.pop("WATCHMAN_SOCK", None)
                server.terminate()


def _against_jj(tree, rounds, name, options, target):
    steps = {
        "snap": Step([SNAP, "checkpoint"], tree.path, lambda: tree.edit(EDITED)),
        "jj": Step(["jj", "util", "snapshot", *options], tree.twin, lambda: tree.edit(EDITED, twin=True)),
    }
    ms = medians(steps, rounds)
    what = f"{tree.name}, watched: checkpoint / {name}"
    row(what, f"{ms['snap']:.0f} / {ms['jj']:.0f} ms", ms["snap"] / ms["jj"], target)


def _hooks(tree, rounds):
    def event(name, tool, tool_input, change=None):
        fields = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": f"call-{next(_CALLS)}"}
        return run(hook(tree.path, name, change, **fields))

    run(hook(tree.path, "UserPromptSubmit", prompt="go"))
    edit = {"file_path": str(tree.path / tree.files[0])}

    def before_edit():
        tree.edit(1)
        event("PostToolUse", "Edit", edit)
        return event("PreToolUse", "Edit", edit)

    steps = {
        "the hook before an edit": before_edit,
        "a look that finds no change": lambda: event("PreToolUse", "Bash", {"command": "true"}),
    }
    ms = medians({**steps, "python": Step(EMPTY_PYTHON, tree.path)}, 2 * rounds)
    for name in steps:
        figure = f"{ms[name]:.0f} / {ms['python']:.0f} ms"
        row(f"{tree.name}, watched: {name} / empty Python", figure, ms[name] / ms["python"], 2.5)
    run(hook(tree.path, "Stop"))


def _status(pid, key):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"\n{key}:")[2].split()[0])


def _idle(tree, pid):
    def megabytes_after(events):
        for _ in range(events // 2 // 100):  # a write is two events
            tree.edit(100)
            run(Step([SNAP, "checkpoint"], tree.path))
        time.sleep(5)
        return _status(pid, "VmRSS") * 1024 / 1e6

    before, after = megabytes_after(4000), megabytes_after(10_000)
    row(f"{tree.name}: the watcher's memory / 80 MB", f"{after:.0f} MB", after / 80, 1)
    row(
        f"{tree.name}: after 10,000 more events / before",
        f"{after:.1f} / {before:.1f} MB",
        after / before,
        1.02,
    )
    sleeps = _status(pid, "voluntary_ctxt_switches")
    time.sleep(5)
    row(f"{tree.name}: times it woke in five idle seconds", _status(pid, "voluntary_ctxt_switches") - sleeps)


def with_watcher(tree, rounds):
    large = tree.count > 50_000
    with _watched(tree) as pid:
        if tree.twin:
            _against_jj(tree, rounds, "jj", [], 0.25 if large else 0.6)
        if tree.twin and shutil.which("watchman"):
            with _watchman() as options:
                _against_jj(tree, rounds, "jj with Watchman", options, 0.5 if large else 1.1)
        _hooks(tree, rounds)
        if large and os.path.isdir("/proc"):
            _idle(tree, pid)
