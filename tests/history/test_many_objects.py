import io
import os
import zlib

import pytest

from gitsnap.git.reader import _receive


def test_a_long_read_goes_on_past_missing_and_huge_objects(repo):
    repo.write("huge", "x" * 5000)
    small, huge = repo.git("rev-parse", "HEAD:a"), repo.git("hash-object", "-w", "huge")
    repo.git("repack", "-adq")
    names = [*[small] * 300, "0" * len(small), huge, *[small] * 300]
    with repo.opened() as opened:
        found = [one and one.data for one in opened.shared.objects.reader.read(names, 1000)]
    assert found == [*[b"a\n"] * 300, None, None, *[b"a\n"] * 300]


def test_loose_and_packed_objects_read_alike_in_any_order(repo):
    contents = [b"packed", b"", b"loose", os.urandom(100_000), *(b"%d" % n * (3 << 20) for n in range(4))]
    oids = [repo.git("hash-object", "-w", "--stdin", stdin=content) for content in contents]
    repo.git("pack-objects", "-q", ".git/objects/pack/pack", stdin=f"{oids[0]}\n")
    repo.git("prune-packed")
    with repo.opened() as opened:
        read = opened.shared.objects.reader.read
        assert [(one.oid, one.data) for one in read(oids * 2)] == list(zip(oids, contents, strict=True)) * 2
        assert [one and one.data for one in read(oids[:3], 4)] == [None, b"", None]
        assert next(read([repo.git("rev-parse", "HEAD")])).kind == "commit"


@pytest.mark.parametrize("file", [b"", b"junk", zlib.compress(b"blob 5\0wrong")])
def test_a_damaged_loose_copy_does_not_hide_the_packed_one(repo, file):
    oid = repo.git("rev-parse", "HEAD:a")
    repo.git("repack", "-adq")
    repo.write(f".git/objects/{oid[:2]}/{oid[2:]}", file)
    with repo.opened() as opened:
        assert opened.shared.objects.find(oid).data == b"a\n"


@pytest.mark.parametrize("length", [1, 41, 47, 49])
def test_an_answer_that_is_cut_anywhere_is_no_object(length):
    with pytest.raises(EOFError):
        _receive(io.BytesIO((b"1" * 40 + b" blob 2\nok\n")[:length]), None)
