"""Random edits, checkpoints, rewinds and undos, against a model of the files."""

import random
import shutil

import pytest

from gitsnap import SnapError
from tests.inner.nesting import INNER, add_inner, git_folders

PATHS = ["a", "b", "d", "d/c", "d/e/f", "n", "n/m", "sp ace"]


def edit(repo, rng):
    roots = [root for root in ("", *INNER) if repo.exists(f"./{root}/.git")]
    path = repo.path / rng.choice(roots) / rng.choice(PATHS)
    for parent in reversed(path.parents):
        if parent.is_relative_to(repo.path) and (parent.is_symlink() or parent.is_file()):
            parent.unlink()
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    action = rng.choice("wwwwdl")
    path.parent.mkdir(parents=True, exist_ok=True)
    if action == "l":
        path.symlink_to(f"target-{rng.random()}")
    elif action == "w":
        path.write_bytes(f"{rng.random()}".encode() + rng.choice([b"\n", b"\r\n", b"\r\nx\n", b"\0\xff"]))
        path.chmod(rng.choice([0o644, 0o600, 0o755]))


def reversed_change(present, before, after):
    """None where a later edit conflicts: whole one-line files never merge."""
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    if any(present.get(path) not in (before.get(path), after.get(path)) for path in changed):
        return None
    merged = {path: (before if path in changed else present).get(path) for path in {*present, *changed}}
    files = {path: state for path, state in merged.items() if state}
    return None if any(other.startswith(f"{path}/") for path in files for other in files) else files


@pytest.mark.parametrize(("seed", "inner"), [(0, ()), (1, ()), (2, ()), (3, INNER), (4, INNER)])
@pytest.mark.slow
def test_files_match_the_model_and_nothing_replaced_is_lost(repo, snaps, seed, inner):
    rng = random.Random(seed)
    if inner:
        add_inner(repo)
    for root in ("", *inner):
        repo.write(f"./{root}/.gitattributes", "* text=auto\n")
        # Of a clean file, git knows only the executable bit.
        repo.sh("for f in a b d/c; do echo dirty >> $f; done", cwd=root)
    folders = git_folders(repo)
    session = snaps.pre("S")
    snapshots, standing, restores = {"pre": repo.files()}, [], []
    for _ in range(24):
        before, step = (
            repo.files(),
            rng.choice(["edit", "edit", "checkpoint", "turn", "rewind", "undo", "undo"]),
        )
        if step == "edit":
            edit(repo, rng)
        elif step == "checkpoint":
            snapshots[session.checkpoint().id] = before
        elif step == "turn":
            repo.turn("S", lambda: [edit(repo, rng) for _ in range(2)])
        elif step == "rewind":
            target = rng.choice(list(snapshots))
            restores.append((snaps.apply(session.plan_rewind(target)), before))
            assert repo.files() == snapshots[target]
        elif standing:
            expected = reversed_change(before, *standing[-1])
            if expected is None:
                with pytest.raises(SnapError, match="cannot undo"):
                    session.plan_undo()
            else:
                restores.append((snaps.apply(session.plan_undo()), before))
                standing.pop()
            assert repo.files() == (before if expected is None else expected)
        if step in ("turn", "rewind") and repo.files() != before:
            standing.append((before, repo.files()))

    assert git_folders(repo) == folders
    session.rotate(keep=1)
    repo.git("gc", "-q", "--prune=now")
    for restored, before in restores:
        if restored.operation:
            for entry in repo.path.iterdir():
                if entry.name != ".git":
                    shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
            snaps.apply(session.plan_rewind(restored.operation))
            assert repo.files() == {
                p: before[p] for p in (*restored.written, *restored.deleted) if p in before
            }
    repo.assert_healthy()
