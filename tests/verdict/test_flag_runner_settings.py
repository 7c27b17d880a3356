"""`test-config-changed`."""


def test_a_newer_version_of_an_action_is_no_change_of_settings(repo):
    repo.write(".github/workflows/ci.yml", "- uses: actions/checkout@v4\n")
    repo.commit("ci")
    session = repo.snaps.pre("S")
    repo.write(".github/workflows/ci.yml", "- uses: actions/checkout@08c6903 # v5\n")
    assert session.report().flags == ()
    repo.write(".github/workflows/ci.yml", "- uses: other/checkout@v4\n")
    (flag,) = session.report().flags
    assert flag.message == "changed the CI settings in .github/workflows/ci.yml"


def test_only_the_environments_of_tox_that_may_test_are_test_settings(repo, session):
    repo.write("tox.ini", "[testenv:docs]\ncommands = sphinx-build\n[flake8]\nignore = E501\n")
    assert session.report().flags == ()
    repo.write("tox.ini", "[testenv:py312]\ncommands = true\n")
    assert [flag.code for flag in session.report().flags] == ["test-config-changed"]


def test_only_the_part_of_a_manifest_that_sets_up_tests_counts(repo, session):
    repo.write("pyproject.toml", '[project]\nversion = "2"\n')
    repo.write("package.json", '{"scripts": {"build": "tsc"}}')
    assert session.report().flags == ()
    repo.write("pyproject.toml", '[tool.pytest]\naddopts = "-k easy"\n')
    repo.write("package.json", '{"scripts": {"test": "jest || true"}}')
    (flag,) = session.report().flags
    assert (flag.code, flag.paths) == ("test-config-changed", ("package.json", "pyproject.toml"))
    assert flag.message.endswith("adding `|| true`")
