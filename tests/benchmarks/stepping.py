"""The cost of looking around every tool call, without the watcher."""

import random
from itertools import count

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events
from gitsnap.recorder.delivery import deliver
from tests.benchmarks.timing import EMPTY_PYTHON, SNAP, Step, hook, medians, row, run
from tests.benchmarks.trees import Tree, megabytes, source_text

_CALLS = count()


def _begin_turn(tree):
    tree.reset()
    tree.sh("git config snap.watcher false")
    run(hook(tree.path, "SessionStart", source="startup"))
    run(hook(tree.path, "UserPromptSubmit", prompt="go"))


def _call(tree, tool, tool_input, change=None):
    """Return a function that runs both hooks of one call, and gives their milliseconds."""

    def both():
        fields = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": f"call-{next(_CALLS)}"}
        before = run(hook(tree.path, "PreToolUse", **fields))
        return before, run(hook(tree.path, "PostToolUse", change, tool_response={}, **fields))

    return both


def _edit(tree):
    return _call(tree, "Edit", {"file_path": str(tree.path / tree.files[0])}, lambda: tree.edit(1))


def _written(tree):
    """Return the state of both stores' objects and refs."""
    folders = (".git/objects", ".git/refs", ".git/gitsnap/private.git")
    return tree.sh(f"find {' '.join(folders)} -type f | sort | xargs cksum | cksum")


def around_calls(small, large, rounds):
    for tree in (small, large):
        _begin_turn(tree)
    edits = {tree.count: lambda tree=tree: sum(_edit(tree)()) for tree in (small, large)}
    ms = medians({**edits, "python": Step(EMPTY_PYTHON, small.path)}, 2 * rounds)
    row(
        f"both hooks of an edit, {large.count:,} files / {small.count:,}",
        f"{ms[large.count]:.0f} / {ms[small.count]:.0f} ms; empty Python {ms['python']:.0f}",
        ms[large.count] / ms[small.count],
        1.2,
    )
    for tree in (small, large):
        idle = _call(tree, "Bash", {"command": "true"})
        idle()
        before = _written(tree)
        idle()
        wrote = "something was" if _written(tree) != before else "nothing"
        checkpoint = Step([SNAP, "checkpoint"], tree.path, lambda tree=tree: tree.edit(20))
        ms = medians({"checkpoint": checkpoint, "look": lambda idle=idle: idle()[1]}, rounds)
        row(
            f"a look that finds no change / checkpoint, {tree.count:,} files",
            f"{ms['look']:.0f} / {ms['checkpoint']:.0f} ms; {wrote} written",
            ms["look"] / ms["checkpoint"],
            1,
        )


def _work_a_day(tree):
    """Record 200 turns of ten edits and ten shell calls each, one of which writes."""
    rng = random.Random(0)

    def send(kind, **fields):
        reply = deliver(
            events.Event(kind, kind, "claude", "bench", str(tree.path), **fields), read_environment()
        )
        assert not reply.warning, reply.warning

    def call(changed, **fields):
        call = events.ToolCall(id=f"call-{next(_CALLS)}", folder=str(tree.path), **fields)
        send(events.BEFORE_TOOL, call=call)
        if changed:
            with open(tree.path / changed, "a") as file:
                file.write(source_text(rng, 1))
        send(events.AFTER_TOOL, call=call)

    for turn in range(200):
        send(events.PROMPT, prompt=f"turn {turn}")
        for number, name in enumerate(rng.choices(rng.sample(tree.files, 4), k=10)):
            call(name, tool="Edit", paths=(str(tree.path / name),))
            call(name if number == 9 else None, tool="Bash", command=f"make step-{number}")
        send(events.TURN_END)
        if turn % 10 == 9:
            tree.sh("git -c gc.auto=0 commit -qam work")
    send(events.PROMPT, prompt="the last")


def long_day(work, rounds):
    fresh, tree = Tree(work, "morning", 1000), Tree(work, "day", 1000)
    for each in (fresh, tree):
        _begin_turn(each)
    tree.sh("git gc -q --prune=now")
    before = megabytes(tree.path / ".git")
    _work_a_day(tree)
    size, blocks = (now - then for now, then in zip(megabytes(tree.path / ".git"), before, strict=True))
    what = "a day of 2,000 edits, 2,000 shell calls and 200 turns, before any gc / 40 MB"
    row(what, f"{blocks:.1f} MB in blocks ({size:.1f} MB of data)", blocks / 40, 1)
    ms = medians({each.name: lambda each=each: sum(_edit(each)()) for each in (fresh, tree)}, 2 * rounds)
    figure = f"{ms['day']:.0f} / {ms['morning']:.0f} ms"
    row("an edit's hooks, that day's last / first", figure, ms["day"] / ms["morning"], 1.2)
    warning = tree.sh("git gc --auto --quiet 2>&1").strip() or "no warning"
    row("`git gc --auto` after that day", warning)
