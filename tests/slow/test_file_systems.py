"""The watcher's events against full scans, on the other file systems where it trusts them."""

import os
import subprocess

import pytest

from tests.slow.programs import needs, set_up
from tests.support import Repo
from tests.watcher.test_events import wander
from tests.watcher.watching import end_watchers


@pytest.fixture(
    params=[
        pytest.param("overlay", marks=needs("mount")),
        *(pytest.param(kind, marks=needs("mount", f"mkfs.{kind}")) for kind in ("xfs", "btrfs")),
    ]
)
def mounted(request, tmp_path):
    """A repository on that file system. On an overlay its files start in the lower layer, as in an image."""
    volume, image = tmp_path / "volume", tmp_path / "image"
    volume.mkdir()
    if request.param == "overlay":
        Repo.create(tmp_path / "lowerdir/work")
        layers = [tmp_path / name for name in ("lowerdir", "upperdir", "workdir")]
        for layer in layers:
            layer.mkdir(exist_ok=True)
        set_up("mount", "-t", "overlay", "-o", ",".join(f"{p.name}={p}" for p in layers), "overlay", volume)
    else:
        image.touch()
        os.truncate(image, 320 << 20)
        set_up(f"mkfs.{request.param}", "-q", image)
        set_up("mount", "-o", "loop", image, volume)
    try:
        yield Repo(volume / "work") if request.param == "overlay" else Repo.create(volume / "work")
        end_watchers(volume)
    finally:
        subprocess.run(["umount", "--lazy", volume], check=True)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GITSNAP_TEST_SEEDS", 2))))
def test_random_operations(mounted, seed):
    assert wander(mounted, seed, 40).watches.is_exact
