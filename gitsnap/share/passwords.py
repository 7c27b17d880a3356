"""Tell a password from what stands in for one."""

import re
from urllib.parse import unquote_to_bytes

# A variable, a template's field, a format's field, or a blank.
_REFERENCE = re.compile(rb"\A[$%!~]|[{}<>\[\]]|\$\(|\$[A-Z_]{3}|%[s(]|\*\*|\.\.\.|\A[A-Z]+(?:_[A-Z]+)+\Z")
_STOCK_WORDS = re.compile(
    rb"(?i)p[a@]ss(?:w[o0]r?d|phrase)?|pwd?|secret|token|change|insert|dummy|sample|test|fake|super|some|your"
    rb"|here|user|name|admin|root|guest|tiger|foo|bar|baz|abc|api|key|dev|the|my|me|db|12345?6?7?8?|123"
)
_UNREACHABLE_HOST = re.compile(
    rb"(?i)[^.]*|127\.[\d.]+|0\.0\.0\.0|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid|localhost)|host\.docker\.internal"
)
_CREDENTIAL_SETTING = re.compile(
    rb"""(?ix)
    (?:token|secret|pass(?:word|wd|phrase)?|pwd|auth(?:ident)?|credentials?|(?:[_-]|api)key(?:-data|_base)?)
    (?:["']?[ \t]{0,80}[=:][ \t]{0,80} | ["'],[ \t]{0,80} | "[ ]value= | >)
    ["']? (?P<value>[^\s"'`<,]{4,200})
    """
)
_NO_VALUE = re.compile(rb"(?i)true|false|null|none")


def _is_stand_in(value: bytes) -> bool:
    return bool(_REFERENCE.search(value)) or not _STOCK_WORDS.sub(b"", value).strip(b"_-.:@!/ 1")


def is_real_password(password: bytes, user: bytes, host: bytes) -> bool:
    """Whether a URL's password is worth stopping for. One for a local or made-up host must look chosen."""
    password = unquote_to_bytes(password)
    if password == user or password == b"x-oauth-basic" or _is_stand_in(password):
        return False
    looks_chosen = len(password) >= 8 and re.search(rb"\d[A-Za-z]|[A-Za-z]\d", password) is not None
    return looks_chosen or not _UNREACHABLE_HOST.fullmatch(host)


def sets_a_credential(settings: bytes) -> bool:
    """Whether a settings file gives a literal value to a name such as `password` or `_authToken`."""
    values = (match["value"] for match in _CREDENTIAL_SETTING.finditer(settings))
    return any(not (_is_stand_in(value) or _NO_VALUE.fullmatch(value)) for value in values)
