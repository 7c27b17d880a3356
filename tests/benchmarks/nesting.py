"""The cost of submodules."""

import itertools
import shutil
import statistics
import time

from tests.benchmarks.timing import SNAP, Step, medians, row, run
from tests.benchmarks.trees import generate, sh

SUBMODULES = 50
_COMMIT = "git init -q; git add -A; git commit -qm files; git gc -q"


def _projects(work):
    """Three projects of the same files, of which the last has the submodules too."""
    folder = work / "submodules"
    if not all((folder / name).exists() for name in ("ready", "twin")):
        shutil.rmtree(folder, ignore_errors=True)
        for name, count in (("library", 100), ("plain", 1000), ("twin", 1000), ("nesting", 1000)):
            generate(folder / name, count)
            sh(_COMMIT, folder / name)
        add = "git -c protocol.file.allow=always submodule add -q ../library vendor/lib$n"
        sh(f"for n in $(seq {SUBMODULES}); do {add}; done; git commit -qm submodules", folder / "nesting")
        sh("sleep 2; git submodule foreach -q git update-index --refresh", folder / "nesting")
        (folder / "ready").touch()
    return folder / "plain", folder / "twin", folder / "nesting"


def many_submodules(work, rounds):
    projects = plain, _, nesting = _projects(work)
    numbers = itertools.count()

    def checkpoint(here):
        return Step([SNAP, "checkpoint"], here, lambda: (here / "edited").write_text(str(next(numbers))))

    run(Step([SNAP, "pre"], plain))
    row(f"{SUBMODULES} clean submodules: a session's `pre`", f"{run(Step([SNAP, 'pre'], nesting)):.0f} ms")
    status = Step(["git", "--no-optional-locks", "status"], nesting)
    ms = medians({"plain": checkpoint(plain), "nesting": checkpoint(nesting), "status": status}, rounds)
    row(
        f"{SUBMODULES} clean submodules: checkpoint beyond a plain one / `git status` there",
        f"{ms['nesting']:.0f} - {ms['plain']:.0f} / {ms['status']:.0f} ms",
        (ms["nesting"] - ms["plain"]) / ms["status"],
        1.5,
    )
    ms = _watched([checkpoint(here) for here in projects], 5 * rounds)
    row(
        f"{SUBMODULES} clean submodules: checkpoint with the watcher / without submodules",
        f"{ms['nesting']:.1f} / {ms['plain']:.1f} ms",
        ms["nesting"] / ms["plain"],
        1,
    )
    row(
        "The same of two plain projects", f"{ms['twin']:.1f} / {ms['plain']:.1f} ms", ms["twin"] / ms["plain"]
    )


def _watched(steps, rounds):
    """Medians in new sessions. Each project takes each place in a round, and the other watchers are idle."""
    times = {step.cwd.name: [] for step in steps}
    try:
        for step in steps:
            for command in (["pre"], ["watch", "--detach"]):
                run(Step([SNAP, *command], step.cwd))
        for order in itertools.islice(itertools.cycle(itertools.permutations(steps)), rounds + 2):
            for step in order:
                time.sleep(0.15)  # for what a watcher does after its answer
                times[step.cwd.name].append(run(step))
    finally:
        for step in steps:
            run(Step([SNAP, "watch", "--stop"], step.cwd))
    return {name: statistics.median(values[2:]) for name, values in times.items()}
