"""Repositories to measure in. They are built once and reused."""

import os
import random
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.support import Repo


def sh(script, cwd):
    return subprocess.run(["sh", "-ec", script], cwd=cwd, check=True, capture_output=True, text=True).stdout


def source_text(rng, lines=60):
    return "".join(f"value_{rng.randrange(10**6)} = compute({rng.random()!r})\n" for _ in range(lines))


def generate(folder, count):
    """Sixteen files of 2.7 kB to a folder, three folders deep, as in the real trees."""
    rng = random.Random(count)
    for number in range(count):
        leaf = number // 16
        path = folder / f"p{leaf // 256}" / f"m{leaf // 16 % 16}" / f"s{leaf % 16}" / f"f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source_text(rng))


def unpack(folder, archive):
    with tarfile.open(archive) as tar:
        tar.extractall(folder.with_suffix(".unpacked"), filter="data")
    (inner,) = folder.with_suffix(".unpacked").iterdir()
    inner.rename(folder)
    inner.parent.rmdir()
    ignore = folder / ".gitignore"
    if ignore.exists():  # Debian's copy of Linux ignores everything but its packaging
        ignore.write_text("".join(line for line in ignore.read_text().splitlines(True) if line != "/*\n"))


class Tree:
    """A committed, packed repository, and a twin of its files for jj."""

    opened = Repo.opened

    def __init__(self, work, name, source, *, with_jj=False, keep_sessions=False):
        self.name, self.path = name, Path(work, name)
        self.twin = Path(work, f"{name}-jj") if with_jj else None
        if not (self.path / ".git/ready").exists():
            shutil.rmtree(self.path, ignore_errors=True)
            generate(self.path, source) if isinstance(source, int) else unpack(self.path, source)
            bulk = "git -c core.bigFileThreshold=1 -c core.compression=1"  # straight into one pack
            self.sh(
                f"git init -q; {bulk} add -A; git -c gc.auto=0 commit -qm all; git repack -dq; "
                "touch .git/ready"
            )
        if not keep_sessions:
            self.reset()
        if self.twin and not (self.twin / "ready").exists():
            shutil.rmtree(self.twin, ignore_errors=True)
            sh(f"git clone -q {self.path} {self.twin}; cd {self.twin}; mv .git ../{name}-jj.git", work)
            sh(f"jj git init --git-repo ../{name}-jj.git; touch ready; jj util snapshot", self.twin)
        listed = self.sh("git ls-files -z").split("\0")[:-1]
        self.count = len(listed)
        self.files = [name for name in listed if name.endswith((".py", ".c", ".h"))]
        random.Random(0).shuffle(self.files)
        self._edits = 0

    def sh(self, script):
        return sh(script, self.path)

    def reset(self):
        shutil.rmtree(self.path.parent / "home/.local/share/gitsnap", ignore_errors=True)
        self.sh(
            "git for-each-ref --format='delete %(refname)' refs/snapshots refs/notes | git update-ref --stdin"
        )
        self.sh("rm -rf .git/gitsnap; git reset -q --hard; git clean -qfd; git prune; sleep 1.1; git status")

    def edit(self, count, *, twin=False):
        self._edits += 1
        for root in (self.path, self.twin) if twin else (self.path,):
            for name in self.files[:count]:
                with open(root / name, "a") as file:
                    file.write(f"# edit {os.getpid()} {self._edits}\n")


def megabytes(folder):
    """Of data, and in blocks."""
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum(info.st_size for info in files) / 1e6, sum(info.st_blocks * 512 for info in files) / 1e6
