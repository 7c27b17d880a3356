"""The cost of submodules."""

import itertools
import shutil

from tests.benchmarks.timing import SNAP, Step, medians, row, run
from tests.benchmarks.trees import generate, sh

SUBMODULES = 50
_COMMIT = "git init -q; git add -A; git commit -qm files; git gc -q"


def _projects(work):
    """Two projects of the same files, of which the second has the submodules too."""
    folder = work / "submodules"
    if not (folder / "ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        for name, count in (("library", 100), ("plain", 1000), ("nesting", 1000)):
            generate(folder / name, count)
            sh(_COMMIT, folder / name)
        add = "git -c protocol.file.allow=always submodule add -q ../library vendor/lib$n"
        sh(f"for n in $(seq {SUBMODULES}); do {add}; done; git commit -qm submodules", folder / "nesting")
        sh("sleep 2; git submodule foreach -q git update-index --refresh", folder / "nesting")
        (folder / "ready").touch()
    return folder / "plain", folder / "nesting"


def many_submodules(work, rounds):
    plain, nesting = _projects(work)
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
    try:
        for here in (plain, nesting):
            run(Step([SNAP, "watch", "--detach"], here))
        ms = medians({"plain": checkpoint(plain), "nesting": checkpoint(nesting)}, rounds)
    finally:
        for here in (plain, nesting):
            run(Step([SNAP, "watch", "--stop"], here))
    row(
        f"{SUBMODULES} clean submodules: checkpoint with the watcher / without submodules",
        f"{ms['nesting']:.0f} / {ms['plain']:.0f} ms",
        ms["nesting"] / ms["plain"],
        1,
    )
