import pytest

from gitsnap.policy import is_secret_name, is_sensitive_settings
from gitsnap.share.passwords import credentials_in
from tests.share.sharing import everything_in, push
from tests.steps.agent import Agent

CREDENTIALS = [
    *(
        ".env",
        "web/.ENV.local",
        "prod.env",
        "id_ed25519_sk",
        "a.pem",
        "_netrc",
        ".aws/credentials",
        "a.tfstate",
    ),
    *(
        ".env~",
        "#.env#",
        ".env_backup",
        ".env-prod",
        "env.bak",
        "keys/id_rsa.old",
        ".npmrc.bak",
        "a.tfstate.backup",
    ),
    *(".kube/config", "kubeconfig", "ci/prod.kubeconfig", ".dev.vars", ".dev.vars.staging", ".pgpass"),
    *(".cloudflared/tunnel.json", ".aws/sso/cache/a.json", ".config/gcloud/legacy_credentials/ana/adc.json"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".config/gh/hosts.yml"),
]
SETTINGS = [
    ".envrc",
    "web/.npmrc",
    "terraform.tfvars",
    "a.auto.tfvars.json",
    ".docker/config.json",
    ".my.cnf",
]
ORDINARY = [
    *(".env-example", ".env_sample", ".env.example.bak", "a.py~", "#", "~", "env", "env.py.orig"),
    *(".env.example", ".dev.vars.sample", "terraform.tfvars.example", "id_rsa.pub", "config", "config.json"),
    *(
        "docker/config.json",
        "my.docker/config.json",
        "locales/auth.json",
        "kubeconfig.go",
        "credentials/a.py",
    ),
    *(
        ".cloudflared/config.yml",
        ".claude/settings.json",
        ".codex/config.toml",
        "hosts.yml",
        ".env/bin/python",
    ),
]


def test_names():
    paths = CREDENTIALS + SETTINGS + ORDINARY
    assert list(filter(is_secret_name, paths)) == CREDENTIALS + SETTINGS
    assert list(filter(is_sensitive_settings, paths)) == SETTINGS


def test_untracked_credential_files_stay_here(repo, session, origin):
    for path in CREDENTIALS + SETTINGS:
        repo.write(path, "kept out\n")
    assert {skip.path for skip in session.checkpoint().skipped} == {*CREDENTIALS, *SETTINGS}
    assert list(push(repo).values()) == ["new"]
    assert "kept out" not in everything_in(origin)


@pytest.mark.parametrize(
    "line",
    [
        "//registry.corp.net/:_authToken=@",
        "export STRIPE_KEY='@'",
        'db_password   = "@"',
        '{"auths": {"corp.net": {"auth": "@"}}}',
        "    client-key-data: @",
        'db_password_prod = "@"',
        "password: >-\n  @\n",
        "password:\n  @\n",
        "password = <<EOT\n@\nEOT",
        "<password>@</password>",
        '<add key="ClearTextPassword" value="@" />',
        "define( 'DB_PASSWORD', '@' );",
    ],
)
def test_a_setting_is_a_credential_only_with_a_literal_value(line):
    for value in ("marmalade", "X2{q8Z", "!X4q8Z", "%k9[q", "$k9q2mZ", "~a<b>9q", "${PW:-marmalade}"):
        assert credentials_in(line.replace("@", value).encode()) or ("<" in value and "<" in line), value
    for value in ("", "${NPM_TOKEN}", "$(pass show db)", "changeme", "<%= ENV['A'] %>", "true"):
        assert not credentials_in(line.replace("@", value).encode()), value


def test_ordinary_settings_hold_no_credential():
    assert not credentials_in(b'use flake\nalways-auth=true\nsecret_name = "orders"\nkey = "app/state"\n')


@pytest.mark.parametrize(("value", "rules"), [("${NPM_TOKEN}", []), ("marmalade", ["secret-like name"])])
def test_tracked_settings_are_judged_by_their_content(repo, session, origin, value, rules):
    repo.write(".npmrc", f"//registry.corp.net/:_authToken={value}\n")
    repo.commit("configure npm")
    session.checkpoint()
    assert [finding.rule for finding in repo.snaps.plan_push().findings] == rules


def test_settings_that_an_older_version_took_while_untracked_stay_here(repo, session, origin, monkeypatch):
    repo.write(".envrc", "export LOGIN=marmalade\n")
    with monkeypatch.context() as older:
        older.setattr("gitsnap.capture.untracked.is_secret_name", lambda path: False)
        session.checkpoint()
    repo.snap("push", "--yes")
    assert "marmalade" not in repo.git("-C", "../origin.git", "cat-file", "--batch-all-objects", "--batch")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["cp .env saved", "mv .env saved", "cp .env saved; echo A=2 >.env"])
def test_a_copy_under_an_ordinary_name_is_refused(repo, command):
    repo.sh("echo .env >.git/info/exclude; echo PASSWORD=hunter2 >.env")
    agent = Agent(repo)
    agent.prompt()
    agent.shell(command)
    agent.stop()
    assert [(f.rule, f.path) for f in repo.snaps.plan_push().findings] == [("a copy of .env", "saved")]


@pytest.mark.slow
def test_the_template_of_a_credential_file_is_no_copy(repo):
    repo.sh("echo A= >old.example; cp old.example old.env; touch empty.env")
    repo.snaps.pre("S")
    repo.sh("echo B= >new.example; cp new.example new.env; touch empty")
    repo.sh("echo C= >first.env; sleep 0.1; cp first.env second.env.example")
    assert not repo.snaps.plan_push().findings
