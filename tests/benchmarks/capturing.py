"""The cost of looking at a work tree."""

import itertools
import time

from tests.benchmarks.timing import RECIPE, SNAP, Step, hook, medians, peak_megabytes, row, run
from tests.support import BRIEF

EDITED = 20


def against_others(tree, rounds):
    here, large = tree.path, tree.count > 50_000
    tree.reset()
    run(hook(here, "SessionStart", source="startup"))

    def edit():
        tree.edit(EDITED)

    def turn():
        run(hook(here, "UserPromptSubmit", prompt="go"))
        edit()

    steps = {
        "snap": Step([SNAP, "checkpoint"], here, edit),
        "hook": hook(here, "Stop", turn),
        "recipe": Step(["sh", "-ec", RECIPE], here, edit),
        "status": Step(["git", "--no-optional-locks", "status"], here, edit),
        "cold": Step(
            [SNAP, "checkpoint"], here, lambda: (edit(), tree.sh("git update-index --force-write-index"))
        ),
    }
    if tree.twin:
        steps["jj"] = Step(["jj", "util", "snapshot"], tree.twin, lambda: tree.edit(EDITED, twin=True))
    cold = steps.pop("cold")
    ms = medians(steps, rounds)
    ms["cold"] = medians({"cold": cold}, rounds)["cold"]
    name = f"{tree.name}, {tree.count:,} files"
    row(f"{name}: `git status`", f"{ms['status']:.0f} ms")
    if tree.twin:
        row(
            f"{name}: checkpoint / jj",
            f"{ms['snap']:.0f} / {ms['jj']:.0f} ms",
            ms["snap"] / ms["jj"],
            0.8 if large else 1.6,
        )
        row(
            f"{name}: turn-end hook / jj",
            f"{ms['hook']:.0f} / {ms['jj']:.0f} ms",
            ms["hook"] / ms["jj"],
            None if large else 1.4,
        )
    row(
        f"{name}: checkpoint / shell recipe",
        f"{ms['snap']:.0f} / {ms['recipe']:.0f} ms",
        ms["snap"] / ms["recipe"],
        1.2 if large else None,
    )
    row(
        f"{name}: checkpoint after the index changed / usual",
        f"{ms['cold']:.0f} / {ms['snap']:.0f} ms",
        ms["cold"] / ms["snap"],
    )


def against_checkpoint(tree, rounds):
    here, names = tree.path, itertools.count()
    tree.reset()
    run(Step([SNAP, "save", "-", "--yes"], here, stdin=BRIEF))

    def edit():
        tree.edit(EDITED)

    steps = {
        "pre": Step(lambda: [SNAP, "pre", f"s{next(names)}"], here, edit),
        "checkpoint": Step([SNAP, "checkpoint"], here, edit),
        "post with its report": Step([SNAP, "post"], here, edit),
        "brief with drift": Step([SNAP, "brief"], here, edit),
        "rewind of 20 files": Step([SNAP, "rewind", "post", "--yes", "-s", "s0"], here, edit),
    }
    ms = medians(steps, rounds)
    for name, target in zip([name for name in ms if name != "checkpoint"], (1.3, 2, 1.5, 3), strict=True):
        row(
            f"{tree.name}: {name} / checkpoint",
            f"{ms[name]:.0f} / {ms['checkpoint']:.0f} ms",
            ms[name] / ms["checkpoint"],
            target,
        )


def by_size_of_change(tree, rounds):
    here, checkpoint = tree.path, [SNAP, "checkpoint"]
    tree.reset()
    run(Step([SNAP, "pre"], here))

    def measure(count, times=rounds):
        elapsed = medians({"": Step(checkpoint, here, lambda: tree.edit(count))}, times)[""]
        tree.edit(count)
        return elapsed, peak_megabytes(checkpoint, here)

    usual, usual_peak = measure(EDITED)
    tenfold, tenfold_peak = measure(10 * EDITED)
    row(
        f"{tree.name}: 200 edited / 20",
        f"{tenfold:.0f} / {usual:.0f} ms, {tenfold_peak:.0f} / {usual_peak:.0f} MB",
        tenfold / usual,
        10,
    )
    tree.edit(1000)
    time.sleep(0.1)
    one, _ = measure(1)
    row(f"{tree.name}: 1,000 dirty, one edited / 20 edited", f"{one:.0f} / {usual:.0f} ms", one / usual, 1.5)
    thousand, _ = measure(1000, 3)
    most, peak = measure(10_000, 1)
    row(f"{tree.name}: 10,000 edited / 1,000", f"{most:.0f} / {thousand:.0f} ms", most / thousand, 10)
    peak = max(peak, peak_megabytes([SNAP, "post"], here))
    row(
        f"{tree.name}: peak memory of checkpoint and post, 10,000 changed / 150 MB",
        f"{peak:.0f} MB",
        peak / 150,
        1,
    )
    tree.reset()
    tree.sh("git repack -adq")
