"""A long list of artifacts as a blob of its own, which all the snapshots that have it share."""

from functools import lru_cache

from gitsnap.git.reader import damaged
from gitsnap.store.codec import decode, encode, unpack
from gitsnap.store.records import ArtifactList, Digest

ARTIFACTS = "artifacts"
MOST_IN_A_RECORD = 100


def packed_artifacts(files: tuple[Digest, ...]) -> bytes:
    paths, hashes, sizes, mtimes = zip(*files, strict=True) if files else [()] * 4
    return encode(ArtifactList(paths, tuple(map(bytes.fromhex, hashes)), sizes, mtimes))


@lru_cache(maxsize=1)
def unpacked_artifacts(content: bytes) -> tuple[Digest, ...]:
    columns = decode(ArtifactList, unpack(content))
    if len(set(map(len, columns))) > 1:
        raise damaged("a list of artifacts is malformed")
    return tuple(map(Digest, columns.paths, map(bytes.hex, columns.hashes), columns.sizes, columns.mtimes))
