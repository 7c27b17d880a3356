"""Every fake secret here is put together at run time, so that this file passes the gate."""

import base64
import json
import random
import re
import string
import textwrap
from itertools import repeat
from pathlib import Path

import msgpack
import pytest

from gitsnap.share import secrets
from gitsnap.share.secret_shapes import LONGEST_MATCH, SHAPES
from gitsnap.share.secrets import MAX_MATCHES, Match, scan


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def hexadecimal(length):
    return noise(length, "0123456789abcdef")


def armoured(kind="RSA PRIVATE KEY", fields="", body=None):
    lines = "\n".join(textwrap.wrap(body or noise(400), 64))
    return f"-----BEGIN {kind}-----\n{fields}{lines}\n-----END {kind}-----\n"


def rules(text):
    return [match.rule for match in scan([text.encode()])]


def jwt(claims):
    parts = (json.dumps(part, separators=",:").encode() for part in ({"alg": "HS256"}, claims))
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), noise(43)])


def url(user, password, host):
    return f"postgres://{user}:{password}@{host}:5432/app"


def filled(sample):
    """Put in random text: {20} letters and digits, {20h} hex, {20u} upper case, {20d} digits."""
    kinds = {
        "": noise,
        "h": hexadecimal,
        "u": lambda n: noise(n).upper(),
        "d": lambda n: noise(n, "123456789"),
    }
    sample = sample.replace("{uuid}", "{8h}-{4h}-{4h}-{4h}-{12h}")
    return re.sub(r"\{(\d+)(\w?)\}", lambda field: kinds[field[2]](int(field[1])), sample)


SAMPLES = """
1password-key A3-{6u}-{11u}-{5u}-{5u}-{5u}
1password-token ops_eyJ{300}
adafruit-key aio_{28}
adobe-secret p8e-{32}
airtable-token pat{14}.{64h}
alibaba-key LTAI{20}
apify-token apify_api_{36}
artifactory-token AKCp{69}
atlassian-token ATATT3{177}={8u}
authress-key sc_{12}.{4}.acc-{12h}.{64}
aws-bedrock-key ABSK{60}/{67}
azure-client-secret {3}8Q~{10}.{23}
buildkite-token bkua_{40h}
circleci-token CCIPAT_{22}_{40h}
clickhouse-secret 4b1d{38}
clojars-token CLOJARS_{60h}
cloudflare-origin-key v1.0-{24h}-{146h}
cloudflare-token cfut_{40}{8h}
contentful-token CFPAT-{43}
databricks-token dapi{32h}-2
defined-key dnkey-{26u}-{52u}
deno-token ddp_{36}
discord-webhook https://discord.com/api/webhooks/{18d}/{68}
doppler-token dp.st.dev.{43}
dropbox-token sl.{135}
duffel-token duffel_live_{43}
dynatrace-token dt0c01.{24u}.{64u}
easypost-key EZAK{54}
facebook-token EAAM{180}
figma-token figd_{40}
flutterwave-key FLWSECK-{32h}-X
fly-token fm2_{3}+{200}
frameio-token fio-u-{64}
gitlab-session _gitlab_session={32h}
gitlab-token GR1348941{20}
grafana-token glsa_{32}_{8h}
harness-key pat.{22}.{24}.{20}
heroku-key HRKU-AA{58}
hubspot-token pat-na1-{uuid}
infracost-key ico-{32}
intra42-secret s-s4t2ud-{64h}
langsmith-key lsv2_pt_{32h}_{10h}
linear-key lin_api_{40}
mailchimp-key {32h}-us14
mailgun-key key-{32h}
mapbox-secret sk.eyJ{60}.{22}
maxmind-key {6}_{29}_mmk
new-relic-key NRAK-{27u}
notion-token ntn_{11d}{35}
nvidia-key nvapi-{64}
octopus-key API-{26u}
openshift-token sha256~{43}
perplexity-key pplx-{48}
pinecone-key pcsk_{6}_{63}
plaid-token access-production-{uuid}
planetscale-token pscale_pw_{43}
posthog-key phx_{47}
postman-key PMAK-{24h}-{34h}
prefect-key pnu_{36}
pulumi-token pul-{40h}
readme-key rdme_{70h}
replicate-token r8_{37}
scalingo-token tk-us-{48}
sendinblue-key xkeysib-{64h}-{16}
sentry-token sntryu_{64h}
settlemint-token sm_pat_{16}
shippo-token shippo_live_{40h}
slack-webhook hooks.slack.com/triggers/T{9u}/{13d}/{32h}
sonar-token squ_{40h}
sourcegraph-token sgp_{16h}_{40h}
square-token EAAA{60}
stripe-webhook-secret whsec_{32}
supabase-token sbp_{40h}
tailscale-key tskey-auth-{12}-{32}
teams-webhook https://corp.webhook.office.com/webhookb2/{uuid}@{uuid}/IncomingWebhook/{32h}/{uuid}
telegram-token {10d}:AA{33}
terraform-token {14}.atlasv1.{67}
twilio-key SK{32h}
typeform-token tfp_{44}_{14}
vault-token hvb.{140}
xai-key xai-{80}
yandex-key AQVN{36}
"""
GITHUB = "ghp_" + noise(36)
TOKENS = [
    ("aws-access-key", "AKIA" + noise(16, string.ascii_uppercase)),
    ("aws-access-key", "ASIA" + noise(16, "ABCDEF234567")),
    ("github-token", GITHUB),
    ("github-token", f"github_pat_{noise(22)}_{noise(59)}"),
    ("github-token", f"ghs_123456_eyJ{noise(33)}.eyJ{noise(300)}.{noise(86)}"),
    ("gitlab-token", "glpat-" + noise(20)),
    ("gitlab-token", "glcbt-64_" + noise(20)),
    ("gitlab-token", "glft-" + noise(20)),
    ("slack-token", f"xoxb-{noise(12, '123')}-{noise(13, '456')}-{noise(24)}"),
    ("slack-token", f"xapp-1-A{noise(10, 'AB12')}-{noise(13, '456')}-{hexadecimal(64)}"),
    (
        "slack-webhook",
        f"https://hooks.slack.com/services/T{noise(8, 'AB12')}/B{noise(10, 'AB12')}/{noise(24)}",
    ),
    ("stripe-live-key", "sk_live_" + noise(24)),
    ("openai-key", f"sk-{noise(20)}T3BlbkFJ{noise(20)}"),
    ("openai-key", "sk-proj-" + noise(156)),
    ("anthropic-key", f"sk-ant-api03-{noise(93)}AA"),
    ("openrouter-key", "sk-or-v1-" + hexadecimal(64)),
    ("groq-key", "gsk_" + noise(52)),
    ("google-api-key", "AIza" + noise(35)),
    ("google-oauth-secret", "GOCSPX-" + noise(28)),
    ("google-oauth-token", "ya29." + noise(120)),
    ("npm-token", "npm_" + noise(36)),
    ("pypi-token", "pypi-AgEIcHlwaS5vcmc" + noise(150)),
    ("rubygems-key", "rubygems_" + hexadecimal(48)),
    ("hugging-face-token", "hf_" + noise(34)),
    ("docker-token", "dckr_pat_" + noise(27)),
    ("sendgrid-key", f"SG.{noise(22)}.{noise(43)}"),
    ("shopify-token", "shpat_" + hexadecimal(32)),
    ("digitalocean-token", "dop_v1_" + hexadecimal(64)),
    ("vault-token", "hvs." + noise(95)),
    ("azure-storage-key", f"AccountKey={noise(86)}=="),
    ("aws-access-key", "ABIA" + noise(16, "ABCDEF234567")),
    ("aws-secret-key", f"aws_secret_access_key = {noise(19)}/{noise(20)}"),
    ("aws-secret-key", f"AWS_SECRET_KEY={noise(40)}"),
    ("aws-secret-key", f'"SecretAccessKey": "{noise(40)}"'),
    ("jwt", jwt({"sub": "ana"})),
    ("jwt", jwt({"roles": noise(9000)})),
    ("jwt", base64.b64encode(jwt({"sub": "ana"}).encode()).decode()),
    ("url-password", url("ana", "marmalade", "db.corp.net")),
    ("url-password", url("", noise(20), "localhost")),
    ("url-password", url("ana", "p%40ss7Wq2x", "db.example.com")),
    *((rule, filled(sample)) for rule, sample in map(str.split, SAMPLES.strip().splitlines())),
    ("private-key", "AGE-SECRET-KEY-1" + noise(58, "QPZRY9X8GF2TVDW")),
]


@pytest.mark.parametrize(("rule", "token"), TOKENS, ids=[rule for rule, _ in TOKENS])
def test_tokens(rule, token):
    assert scan([f'one\r\ntwo\nkey = "{token}"\n'.encode()]) == [Match(rule, 3)]
    assert rules(token) == [rule]
    assert rules(json.dumps("log\n" + token)) == [rule]
    assert [match.rule for match in scan([msgpack.packb({"text": token, "n": 65})])] == [rule]


def test_every_rule_has_a_sample():
    assert {shape.rule for shape in SHAPES} == {rule for rule, _ in TOKENS}


KEYS = {
    "rsa": armoured(),
    "ed25519": armoured("PRIVATE KEY", body=noise(64)),
    "openssh": armoured("OPENSSH PRIVATE KEY", body="b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAE" + noise(300)),
    "encrypted": armoured(fields="Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n"),
    "pgp": armoured("PGP PRIVATE KEY BLOCK", fields="Comment: ana@example.com\n\n"),
    "crlf": armoured().replace("\n", "\r\n"),
    "one line": armoured().replace("\n", " "),
    "json": json.dumps({"private_key": armoured()}),
    "json twice": json.dumps(json.dumps(armoured())),
    "escaped slashes": json.dumps(armoured(body=noise(400, "ab/"))).replace("/", "\\/"),
    "yaml": textwrap.indent(armoured(), " " * 8),
    "concatenated": " +\n".join(f'    "{line}\\n"' for line in armoured().splitlines()),
    "commented out": textwrap.indent(armoured(), "// "),
    "base64": base64.b64encode(armoured().encode()).decode(),
    "putty": f"Private-Lines: 1\n{noise(48)}\n",
}


@pytest.mark.parametrize("name", KEYS)
def test_private_keys(name):
    assert scan([KEYS[name].encode()]) == [Match("private-key", 1)]


HARMLESS = {
    "header in code": 'if line == "-----BEGIN PRIVATE KEY-----":\n    digest = "' + hexadecimal(128),
    "elided key": armoured(body=noise(64) + "..."),
    "placeholder key": armoured(body="X" * 200),
    "certificate": armoured("CERTIFICATE"),
    "public key": base64.b64encode(armoured("PUBLIC KEY").encode()).decode(),
    "aws documentation": "AKIA" + "IOSFODNN7EXAMPLE",
    "zeros": "ghp_" + noise(28) + "0" * 8,
    "crosses": "ghp_" + "x" * 36,
    "stripe test key": "sk_test_" + noise(24),
    "inside base64": noise(30) + "AIza" + noise(35),
    "identifier": "hf_" + "a" * 34 + " glrt-some-rather-long-class-name task-" + noise(60),
    "lock file": f'"integrity": "sha512-{noise(86)}=="\nchecksum = "{hexadecimal(64)}"',
    "the JWT of tutorials": jwt({"sub": "1234567890", "name": "John Doe"}),
    "unsigned JWT": jwt({"sub": "ana"}).rpartition(".")[0],
    "aws secret in documentation": "aws_secret_access_key=wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
    "unlabelled 40 characters": f"secret = {noise(40)}",
    "cache key": filled("cache-key-{32h}"),
    "prefix after a slash in base64": filled("{30}/EAAA{60}+{9}/ABSK{120}+{9}"),
    "port and at sign": "https://registry.corp.net:8443/@scope/name ssh://git@corp.net:22/a",
    "weak password on this machine": url("ana", "marmalade", "localhost")
    + " "
    + url("ana", "marmalade", "db"),
    "password like the user": url("postgres", "postgres", "db.corp.net"),
    **{
        f"password {text}": url("ana", text, "db.corp.net")
        for text in ("password", "my_secret123", "${PW}", "$PW1", "<pw>", "%s", "%(pw)s", "****", "DB_LOGIN")
    },
    "empty": "",
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_text_passes(name):
    assert rules(HARMLESS[name]) == []


@pytest.mark.parametrize("before", ["\x1b[32m", "token%3D", "https://ana:", "TOKEN_", "\0"])
def test_what_may_stand_before_a_token(before):
    assert rules(before + GITHUB) == ["github-token"]


def test_a_token_as_a_urls_password_is_one_finding():
    assert rules(url("ana", GITHUB, "corp.net")) == ["github-token"]


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        *(
            ("url-password", url("a", start + noise(10), "db.corp.io"))
            for start in ("%21", "%24", "%5B", "!")
        ),
        ("url-password", url("me@corp.io", "marmalade", "smtp.corp.io")),
        ("url-password", url("a", "marmalade", "[2001:db8::1]")),
        ("url-password", "jdbc:postgresql://h/x?user=a&password" + "=Xk9q2mZ8rT"),
        ("url-password", "jdbc:sqlserver://db.corp.io:1433;Password" + "=marmalade;a=b"),
        ("aws-secret-key", f"- name: AWS_SECRET_ACCESS_KEY\n  value: {noise(40)}"),
        ("aws-secret-key", f'secret_key = "{noise(40)}"'),
    ],
    ids=range(10),
)
def test_other_spellings(rule, text):
    assert rules(text) == [rule]


@pytest.mark.parametrize("slash", ["/", "\\/", "\\\\/"])
@pytest.mark.parametrize(
    "password", ["marmalade", "mar#malade", "k9/Qx+2mZ", "#quince", "/k9Qx2/", "7up?pie"]
)
def test_a_urls_password_as_people_paste_it_and_json_escapes_it(password, slash):
    for text in (url("ana", password, "db.corp.io"), "mysql://db.corp.io/app?password" + f"=k9q{password}"):
        assert rules(text.replace("/", slash)) == ["url-password"]


@pytest.mark.parametrize("slash", ["/", "\\/"])
@pytest.mark.parametrize(
    "start",
    [
        "corp.io:80",
        "corp.io:{port}",
        "corp.io:$PORT",
        "corp.io:%d",
        "[2001:db8::1]:80",
        "C:",
        "git@corp.io:team",
    ],
)
def test_an_at_sign_in_a_path_is_no_password(start, slash):
    assert rules(f"https://{start}/people/ana@corp.io".replace("/", slash)) == []


def test_a_token_of_small_letters_only():
    assert rules("ghp_" + noise(36, string.ascii_lowercase)) == ["github-token"]


def test_a_prefix_that_overlaps_another():
    assert rules(filled("%2AAKCp{69}")) == ["artifactory-token"]


def test_what_a_pattern_looks_back_at_may_be_in_the_window_before():
    token = filled("{32h}-us14").encode()
    for lines in range(secrets._WINDOW - LONGEST_MATCH - 40, secrets._WINDOW - LONGEST_MATCH, 7):
        assert scan([b"\n" * lines + token + b"\n" * 20_000]) == [Match("mailchimp-key", lines + 1)]


def test_chunks_of_one_byte():
    data = f"\n{GITHUB}\n{armoured()}".encode()
    assert scan(bytes([byte]) for byte in data) == [Match("github-token", 2), Match("private-key", 3)]


@pytest.mark.parametrize("border", [secrets._WINDOW - LONGEST_MATCH, secrets._WINDOW])
def test_a_token_on_a_window_border_is_found_once(border):
    for lines in range(border - 45, border + 5, 3):
        data = b"\n" * lines + GITHUB.encode() + b"\n" * 20_000
        assert scan([data]) == [Match("github-token", lines + 1)]


def test_an_endless_stream_of_secrets_is_capped():
    assert len(scan(repeat(f"{GITHUB}\n".encode()))) == MAX_MATCHES


def test_the_projects_own_source_passes():
    root = Path(__file__).parents[2]
    sources = [*root.glob("gitsnap/**/*.py"), *root.glob("docs/*.md"), *Path(__file__).parent.glob("*.py")]
    assert [path for path in sources if scan([path.read_bytes()])] == []
