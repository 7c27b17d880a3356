"""Prints the table of docs/performance.md: python -m tests.benchmarks --help"""

import argparse
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from tests.benchmarks import ageing, capturing, history, nesting, real_turn, scale, stepping, watching
from tests.benchmarks.trees import Tree

CASES = (
    "others",
    "submodules",
    "commands",
    "change",
    "hook",
    "sessions",
    "day",
    "log",
    "sharing",
    "scale",
    "watcher",
    "agent",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "gitsnap-benchmarks"),
        help="where trees are kept between runs",
    )
    parser.add_argument("--django", type=Path, help="Django's source archive, about 7,000 files")
    parser.add_argument("--linux", type=Path, help="Debian's linux-source archive, about 80,000 files")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", choices=CASES, nargs="+", default=CASES)
    options = parser.parse_args()
    work, rounds = options.work.resolve(), options.rounds
    (work / "home").mkdir(parents=True, exist_ok=True)
    (work / "home/.gitconfig").write_text(
        "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nautoDetach = false\n"
        "[snap]\nwatcher = false\n"
    )
    os.environ.update(HOME=str(work / "home"), GIT_CONFIG_NOSYSTEM="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with_jj = shutil.which("jj") is not None
    sources = {
        "small": 1000,
        "medium": 7000,
        "large": 80_000,
        "django": options.django,
        "linux": options.linux,
    }

    @cache
    def tree(name):
        return Tree(work, name, sources[name], with_jj=with_jj and name != "small")

    print("" if with_jj else "jj is not on PATH, so its rows are skipped.\n")
    print("| Work | Measured | Ratio | Target |\n|---|---|---|---|")
    medium = "django" if options.django else "medium"
    largest = "linux" if options.linux else "large"
    cases = {
        "others": lambda: [
            capturing.against_others(tree(n), rounds) for n in list(sources)[1:] if sources[n]
        ],
        "commands": lambda: [capturing.against_checkpoint(tree(n), rounds) for n in (medium, largest)],
        "submodules": lambda: nesting.many_submodules(work, rounds),
        "change": lambda: capturing.by_size_of_change(tree("large"), rounds),
        "hook": lambda: stepping.around_calls(tree("small"), tree(largest), rounds),
        "sessions": lambda: ageing.many_sessions(work, rounds),
        "day": lambda: stepping.long_day(work, rounds),
        "watcher": lambda: [watching.with_watcher(tree(name), rounds) for name in (medium, largest)],
        "agent": lambda: real_turn.under_claude(tree(largest), rounds),
        "scale": lambda: scale.scale(work),
        "log": lambda: history.long_log(work, tree(medium), rounds),
        "sharing": lambda: [ageing.sharing(work), *(ageing.gate(tree(name)) for name in (medium, largest))],
    }
    for name in options.only:
        cases[name]()


main()
