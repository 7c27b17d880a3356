"""Every fake secret here is put together at run time, so that this file passes the gate."""

import base64
import json
import random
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
    "empty": "",
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_text_passes(name):
    assert rules(HARMLESS[name]) == []


@pytest.mark.parametrize("before", ["\x1b[32m", "token%3D", "https://ana:", "TOKEN_", "\0"])
def test_what_may_stand_before_a_token(before):
    assert rules(before + GITHUB) == ["github-token"]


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
    sources = [*root.glob("gitsnap/**/*.py"), Path(__file__)]
    assert [path for path in sources if scan([path.read_bytes()])] == []
