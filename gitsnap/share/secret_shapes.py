"""What private keys and vendors' tokens look like."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass

# No pattern may match or look further than this, so that the scanner can work in windows.
LONGEST_MATCH = 8192
# The prefix of a compact shape lies in an unbroken run of at least this many TOKEN_BYTES.
SHORTEST_RUN = 25
TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Every match of `pattern` starts with `prefix`, which is far quicker to look for."""

    rule: str
    prefix: bytes
    pattern: re.Pattern[bytes]
    is_compact: bool


def _shapes(rule: str, prefixes: str, rest: str, *, is_compact: bool = True) -> list[Shape]:
    return [
        Shape(
            rule=rule,
            prefix=prefix.encode(),
            pattern=re.compile((re.escape(prefix) + rest).encode()),
            is_compact=is_compact,
        )
        for prefix in prefixes.split("|")
    ]


def _base64_key_headers() -> str:
    # As in a kubeconfig or a Kubernetes secret. The first 14 digits are those of "-----BEGIN".
    headers = (
        f"-----BEGIN {kind}PRIVATE KEY" for kind in ("", "RSA ", "EC ", "DSA ", "OPENSSH ", "ENCRYPTED ")
    )
    return "|".join(base64.b64encode(header.encode()).decode()[14:-4] for header in headers)


_ALNUM = "[A-Za-z0-9]"
_URL64 = "[A-Za-z0-9_-]"
_HEX = "[a-f0-9]"
_END = f"(?!{_ALNUM})"

# Between the lines of a key: newlines, real or escaped, and the quotes, indents and marks of source code.
_BREAK = r"""(?:\\{1,4}[rnt]|&\#1[03];|[\s"'`,;#*>]|\\(?=[\s"])|(?<=[\s"'])(?:[+.]|//|b(?=["'])))"""
# A lookahead and its back reference match without backtracking; Python 3.10 has no atomic groups.
_KEY_FIELDS = (
    rf"(?=((?:{_BREAK}{{0,100}}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{{1,100}}){{0,4}}))\1"
)
_KEY_DIGIT = r"(?:[A-Za-z0-9+/=]|\\/)"
# One line and then an ellipsis is how documentation shows a key, so more must follow.
_KEY_MORE = rf"(?:{_KEY_DIGIT}|{_BREAK}{{1,200}}(?:{_KEY_DIGIT}{{16}}|-----END))"
_KEY_BODY = rf"(?=(?P<body>{_KEY_DIGIT}{{60,100}}))\3{_KEY_MORE}"
_ARMOURED_KEY = rf"(?: BLOCK)? ?-{{4,5}}{_KEY_FIELDS}(?=({_BREAK}{{0,200}}))\2{_KEY_BODY}"

SHAPES = (
    *_shapes("private-key", "PRIVATE KEY", _ARMOURED_KEY, is_compact=False),
    *_shapes(
        "private-key",
        "Private-Lines: ",
        rf"\d{{1,3}}(?:\s|\\[rn]){{1,4}}{_KEY_DIGIT}{{40}}",
        is_compact=False,
    ),
    *_shapes("private-key", "LS0tLS1CRUdJTi", rf"(?:{_base64_key_headers()})[A-Za-z0-9+/]{{100}}"),
    *_shapes("private-key", "AGE-SECRET-KEY-1", f"[A-Z0-9]{{58}}{_END}"),
    *_shapes("aws-access-key", "AKIA|ASIA", f"[A-Z2-7]{{16}}{_END}", is_compact=False),
    *_shapes("github-token", "ghp_|gho_|ghu_|ghs_|ghr_", f"{_ALNUM}{{36,251}}{_END}"),
    *_shapes("github-token", "ghs_", rf"\d{{1,12}}_eyJ{_URL64}{{10,200}}\.{_URL64}{{20}}"),  # app id and JWT
    *_shapes("github-token", "github_pat_", f"{_ALNUM}{{22}}_{_ALNUM}{{59}}"),
    *_shapes(
        "gitlab-token",
        "glpat-|gldt-|glrt-|glrtr-|glcbt-|glptt-|glft-|glimt-|gloas-|glagent-|glsoat-|glffct-",
        f"(?=[a-z_-]{{0,40}}[A-Z0-9]){_URL64}{{20,300}}",
    ),
    *_shapes("slack-token", "xox", rf"[abeprs]-(?:\d{{1,14}}-){{1,4}}{_ALNUM}{{20,200}}"),
    *_shapes("slack-token", "xapp-", rf"\d-[A-Z0-9]{{9,13}}-\d{{10,14}}-{_ALNUM}{{32,128}}"),
    *_shapes(
        "slack-webhook",
        "hooks.slack.com",
        rf"\\?/services\\?/T[A-Z0-9]{{8,12}}\\?/B[A-Z0-9]{{8,12}}\\?/{_ALNUM}{{24}}",
        is_compact=False,
    ),
    *_shapes("stripe-live-key", "sk_live_|rk_live_", f"{_ALNUM}{{24,247}}"),
    *_shapes(
        "openai-key",
        "sk-",
        f"(?:(?:proj|svcacct|admin)-{_URL64}{{80,300}}|{_URL64}{{20,100}}T3BlbkFJ{_URL64}{{20}})",
    ),
    *_shapes("anthropic-key", "sk-ant-", rf"[a-z]{{3,8}}\d\d-{_URL64}{{80,300}}"),
    *_shapes("openrouter-key", "sk-or-v1-", f"{_HEX}{{64}}"),
    *_shapes("groq-key", "gsk_", f"{_ALNUM}{{52}}{_END}"),
    *_shapes("google-api-key", "AIza", f"{_URL64}{{35}}(?![A-Za-z0-9_+/=-])"),
    *_shapes("google-oauth-secret", "GOCSPX-", f"{_URL64}{{28}}"),
    *_shapes("google-oauth-token", "ya29.", f"{_URL64}{{60,300}}"),
    *_shapes("npm-token", "npm_", f"{_ALNUM}{{36}}{_END}"),
    *_shapes("pypi-token", "pypi-AgE", f"(?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZw){_URL64}{{50,300}}"),
    *_shapes("rubygems-key", "rubygems_", f"{_HEX}{{48}}{_END}"),
    *_shapes("hugging-face-token", "hf_", f"(?=[a-z0-9]{{0,33}}[A-Z]){_ALNUM}{{34}}(?![A-Za-z0-9_])"),
    *_shapes("docker-token", "dckr_", f"[po]at_{_URL64}{{27,64}}"),
    *_shapes("sendgrid-key", "SG.", rf"{_URL64}{{22}}\.{_URL64}{{43}}(?!{_URL64})"),
    *_shapes("shopify-token", "shp", f"(?:at|ca|pa|ss)_[a-fA-F0-9]{{32}}{_END}"),
    *_shapes("digitalocean-token", "dop_v1_|doo_v1_|dor_v1_", f"{_HEX}{{64}}"),
    *_shapes("vault-token", "hvs.", f"{_URL64}{{90,300}}"),
    # The key that is let through is the storage emulator's, which Microsoft publishes.
    *_shapes("azure-storage-key", "AccountKey=", "(?!Eby8vdM02xNO)[A-Za-z0-9+/]{86}==", is_compact=False),
)
