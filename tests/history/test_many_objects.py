def test_a_long_read_goes_on_past_missing_and_huge_objects(repo):
    repo.write("huge", "x" * 5000)
    small, huge = repo.git("rev-parse", "HEAD:a"), repo.git("hash-object", "-w", "huge")
    names = [*[small] * 300, "0" * len(small), huge, *[small] * 300]
    with repo.opened() as opened:
        found = [one and one.data for one in opened.shared.objects.reader.read(names, 1000)]
    assert found == [*[b"a\n"] * 300, None, None, *[b"a\n"] * 300]
