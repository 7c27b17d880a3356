"""`dependencies-changed`."""

from tests.verdict.suite import Runs, judged

# Each manifest: as it was, with a change that is no dependency's, and with one that is.
MANIFESTS = {
    "pyproject.toml": (
        'dependencies = ["x"]',
        "version = '2'\ndependencies = [\n  'x',\n]",
        'dependencies = ["y"]',
    ),
    "package.json": ("{}", '{"version": "2"}', '{"devDependencies": {"x": "1"}}'),
    "api/Cargo.toml": ("[package]\n", "[package]\nversion = '2'\n", "[dependencies]\nx = '1'\n"),
    "go.mod": ("go 1.21\n", "go 1.22\n", "require x.org/y v1.0.0\n"),
    "requirements.txt": ("x==1\n", "x==1  # why\n", "x==2\n"),
    "uv.lock": ("one", "one", "two"),
}


def test_only_a_change_of_the_dependencies_counts(repo):
    def write(stage):
        for path, texts in MANIFESTS.items():
            repo.write(path, texts[stage])

    write(0)
    session = repo.snaps.pre("S")
    write(1)
    assert session.report().flags == ()
    write(2)
    (flag,) = session.report().flags
    assert (flag.code, set(flag.paths)) == ("dependencies-changed", set(MANIFESTS))


def test_a_change_that_is_taken_back_is_forgotten(repo):
    agent = Runs(repo)
    agent.write("uv.lock", "new")
    agent.prompt("take it back")
    assert judged(agent)[1] == [("dependencies-changed", "@1")]
    agent.shell("rm uv.lock")
    assert "dependencies-changed" not in dict(judged(agent)[1])
