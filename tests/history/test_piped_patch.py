def test_a_piped_patch_applies_whatever_context_is_configured(repo):
    repo.sh("seq 20 > a; git commit -qam long; git config diff.context 0")
    session = repo.snaps.pre("S")
    repo.write("a", repo.read("a").replace("10", "ten"))
    patches = repo.snap("diff").out, session.diff()
    repo.git("checkout", "-q", "a")
    for patch in patches:
        repo.git("apply", "--check", stdin=patch)
