"""Random nights, on which the commands of a review have to agree with git and with each other."""

import itertools
import os
import random

import pytest

from gitsnap import SnapError
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("GIT_SNAP_TEST_NIGHTS", "4")))
# What a night can rightly be refused with, since its changes build on each other.
REFUSALS = ("conflict", "nothing-to-keep", "nothing-to-undo")


def command(chance, mark, *, commits):
    name, line = chance.choice(("one", "two", "d/three")), chance.choice((2, 12, 13, 22))
    return chance.choice(
        (
            *[f"test -f {name} && sed -i.tmp '{line}s/.*/{mark}/' {name} && rm {name}.tmp"] * 4,
            f"echo {mark} >>{name}",
            f"echo {mark} >new-{mark}",
            f"rm -f {name}",
            f"mv {name} moved-{mark}",
            f"chmod +x {name}",
            *[f"git add -A; git commit -qm {mark}"] * 2 * commits,
        )
    )


def record_night(repo, seed):
    chance = random.Random(seed)
    repo.sh("mkdir -p d; seq 30 >one; seq 31 60 >two; seq 61 90 >d/three"), repo.commit("lines")
    turns = [
        [command(chance, f"t{turn}s{step}", commits=seed // 2 % 2) for step in range(chance.randint(1, 3))]
        for turn in range(4)
    ]
    print(*turns, sep="\n")
    if seed % 2:
        loop = "".join(f"git snap pre; {'; '.join(steps)}; git snap post; " for steps in turns)
        repo.snap("run", "-s", "night", "--", "sh", "-c", loop)
        return repo.snaps.session("night")
    agent = Agent(repo)
    for steps in turns:
        agent.prompt()
        for step in steps:
            agent.shell(step)
        agent.stop()
    return agent.session


def files(repo):
    return repo.sh("export GIT_INDEX_FILE=.git/judge; rm -f .git/judge; git add -A; git write-tree").strip()


def attempt(repo, plan, *args, **options):
    """Apply a plan, and return what that gave, or None if it is rightly refused."""
    try:
        return repo.snaps.apply(plan(*args, **options))
    except SnapError as error:
        assert error.code in REFUSALS or "renamed to" in error.message, (
            args,
            options,
            error.code,
            error.message,
        )
        return None


def kept_tree(repo, session, *drop):
    if not attempt(repo, session.plan_keep, "kept", drop=drop):
        return None
    tree = repo.git("rev-parse", "kept^{tree}")
    repo.git("branch", "-D", "kept")
    return tree


def marks(session):
    return {row.ref: (row.undone, row.partly_undone, row.back_in_files) for row in session.log()}


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_keep_and_log_agree(repo, seed):
    session, end = record_night(repo, seed), files(repo)
    untouched = marks(session)
    assert kept_tree(repo, session) in (end, None)
    for part in (part for row in session.log(steps=True) for part in (row, *row.steps) if part.files):
        print(part.ref)
        dropped = kept_tree(repo, session, part.ref)
        undo = attempt(repo, session.plan_undo, part.ref)
        if not undo or files(repo) == end:
            assert files(repo) == end
            continue
        assert dropped in (files(repo), None)
        assert kept_tree(repo, session) in (files(repo), None)
        turn = marks(session)[part.ref.partition(".")[0]]
        assert turn == (True, False, False) or (part.kind == "step" and turn == (False, True, False))
        assert attempt(repo, session.plan_undo, f"{undo.session}/{undo.operation}")
        assert (files(repo), marks(session)) == (end, untouched)


@pytest.mark.parametrize("seed", SEEDS)
def test_rewind_keep_and_log_agree(repo, seed):
    session, end = record_night(repo, seed), files(repo)
    rows, untouched = session.log(), marks(session)
    for place, row in enumerate(rows):
        print(row.ref)
        if row.trees[0] == end:
            continue
        rewind = attempt(repo, session.plan_rewind, row.ref)
        assert files(repo) == row.trees[0]
        now = marks(session)
        assert all(now[later.ref] == (True, False, False) for later in rows[: place + 1] if later.files)
        assert not any(any(now[earlier.ref]) for earlier in rows[place + 1 :])
        assert kept_tree(repo, session) in (row.trees[0], None)
        assert attempt(repo, session.plan_undo, f"{rewind.session}/{rewind.operation}")
        assert (files(repo), marks(session), kept_tree(repo, session) or end) == (end, untouched, end)


@pytest.mark.parametrize("seed", SEEDS)
def test_keep_has_each_file_once_wherever_checkpoints_fall(repo, seed):
    chance, numbers = random.Random(seed), itertools.count()

    def work():
        name = f"f{next(numbers)}"
        commit = f"; git add -A; git commit -qm {name}" * (chance.random() < 0.4)
        return f"echo {name} >{name}{commit}"

    def marked():
        return f"{work()}; git snap checkpoint {'-s night' * (seed % 2)} -m mark{next(numbers)}"

    def sometimes():
        return [marked() for _ in range(chance.choice((0, 0, 1, 2)))]

    turns, last = [(sometimes(), [*sometimes(), work()]) for _ in range(3)], sometimes()
    print(*turns, last, sep="\n")
    if seed % 2:
        loop = (step for early, own in turns for step in (*early, "git snap pre", *own, "git snap post"))
        repo.snap("run", "-s", "night", "--", "sh", "-c", "; ".join(loop))
    else:
        repo.snaps.pre("night")
        for early, own in turns:
            repo.sh("; ".join((":", *early))), repo.turn("night", "; ".join(own))
    repo.sh("; ".join((":", *last)))
    session, end = repo.snaps.session("night"), files(repo)
    made = repo.git("ls-tree", "--name-only", end).split()
    rows = session.log()
    assert sorted(path for row in rows for path in row.files) == [path for path in made if path[0] == "f"]
    assert kept_tree(repo, session) == end
    for row in (row for row in rows if row.files):
        kept = repo.git("ls-tree", "--name-only", kept_tree(repo, session, row.ref)).split()
        assert set(made) - set(kept) == set(row.files), row.ref
