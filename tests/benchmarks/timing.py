"""Whole processes, interleaved, as medians."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SNAP = str(Path(sys.executable).with_name("git-snap"))
EMPTY_PYTHON = [sys.executable, "-c", "pass"]
RECIPE = """
cp -p .git/index .git/recipe-index; export GIT_INDEX_FILE=.git/recipe-index; git add -A
git update-ref refs/snapshots/recipe $(git commit-tree $(git write-tree) -p HEAD -m snapshot)
rm .git/recipe-index
"""

# A forked child starts with its parent's peak memory, so a small process has to do the forking.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Step(NamedTuple):
    """`before` runs untimed. `command` may be a function that gives one."""

    command: object
    cwd: Path
    before: object = None
    stdin: str = ""


def run(step):
    if step.before:
        step.before()
    command = step.command() if callable(step.command) else step.command
    started = time.perf_counter()
    done = subprocess.run(command, cwd=step.cwd, input=step.stdin, capture_output=True, text=True)
    elapsed = (time.perf_counter() - started) * 1000
    if done.returncode or "systemMessage" in done.stdout:
        sys.exit(f"{shlex.join(command)} failed: {done.stdout}{done.stderr}")
    return elapsed


def medians(steps, rounds):
    """Milliseconds for each of {name: Step or self-timing function}, after two rounds of warming up."""
    times = {name: [] for name in steps}
    for _ in range(rounds + 2):
        for name, step in steps.items():
            times[name].append(step() if callable(step) else run(step))
    return {name: statistics.median(values[2:]) for name, values in times.items()}


def peak_megabytes(command, cwd):
    """Of the largest process, git's included."""
    done = subprocess.run([sys.executable, "-c", _PEAK, *command], cwd=cwd, capture_output=True, check=True)
    return int(done.stdout.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def hook(cwd, event, before=None, **fields):
    payload = {"session_id": "bench", "cwd": os.fspath(cwd), "hook_event_name": event, **fields}
    return Step([SNAP, "hook", "claude"], cwd, before, json.dumps(payload))


def row(what, figure, ratio=None, target=None):
    verdict = "" if target is None else f"at most {target}: {'met' if ratio <= target else 'MISSED'}"
    print(f"| {what} | {figure} | {'' if ratio is None else f'{ratio:.2f}'} | {verdict} |", flush=True)
