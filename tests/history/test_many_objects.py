import io

import pytest

from gitsnap.git.reader import _receive


def test_a_long_read_goes_on_past_missing_and_huge_objects(repo):
    repo.write("huge", "x" * 5000)
    small, huge = repo.git("rev-parse", "HEAD:a"), repo.git("hash-object", "-w", "huge")
    names = [*[small] * 300, "0" * len(small), huge, *[small] * 300]
    with repo.opened() as opened:
        found = [one and one.data for one in opened.shared.objects.reader.read(names, 1000)]
    assert found == [*[b"a\n"] * 300, None, None, *[b"a\n"] * 300]


def test_objects_fetched_meanwhile_read_like_any_others(repo):
    contents = [b"%d" % number for number in range(60)] + [b"too large", b"ok", b"no"]
    with repo.opened() as opened:
        objects = opened.shared.objects
        oids = [objects.add_blob(content) for content in contents]
        objects.flush()
        oids.insert(3, "0" * len(oids[0]))
        usual = list(objects.reader.read(oids, 2))
        with objects.reader.fetching(oids[:-1], 2):
            assert list(objects.reader.read(oids[::-1], 2)) == usual[::-1]
        objects.delete(oids[0])
        assert next(objects.reader.read(oids[:1], 2)) is None
    assert [found.data for found in usual if found] == [c for c in contents if c != b"too large"]


@pytest.mark.parametrize("length", [1, 41, 47, 49])
def test_an_answer_that_is_cut_anywhere_is_no_object(length):
    with pytest.raises(EOFError):
        _receive(io.BytesIO((b"1" * 40 + b" blob 2\nok\n")[:length]), None)
