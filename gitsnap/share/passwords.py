"""Tell a password from what stands in for one."""

import re
from urllib.parse import unquote_to_bytes

_SHELL_DEFAULT = re.compile(rb"\$\{\w+:?[-=]([^{}]+)\}")
# A password can have any one of these signs in it, so only a whole construct counts.
_REFERENCE = re.compile(
    rb"""(?x)
    [$\#%]\{[^{}]+\} | \{\{.+\}\} | \{%.+%\} | <%.+%> | \$\(.+\) | %\(\w+\)s | \*{3} | \.{3}
    | \A(?:
        (?:\$(?:[A-Z_][A-Z\d_]*|[A-Za-z_]+\d?|\d)[/:.-]?)+ | \$[A-Z_]{3,}/.* | %[a-z] | %[A-Za-z_]+%
        | \{[^{}]*\} | <[^<>]*> | \[[A-Za-z_\ -]*\] | `.+` | [A-Z]+(?:_[A-Z]+)+
    )\Z
    """
)
# In a settings file also: a path, a YAML tag or alias, a look-up, an encrypted value, a switch, a bracket.
_NO_LITERAL = re.compile(
    rb"""(?x)
    (?:~|\.\.?)/.* | (?:/[a-z_.-]+){2,} | ![A-Za-z]+\ .* | [*&][a-z_]+ | (?:var|local|data|module|process)\..+
    | [A-Za-z_.]+[(\[]["'].* | ENC\[.* | op://.* | (?i:true|false|null|none|yes|no|on|off) | [\[\]{}(),\s]*
    """
)
_STOCK_WORDS = re.compile(
    rb"(?i)p[a@]ss(?:w[o0]r?d|phrase)?|pwd?|secret|token|change|insert|dummy|sample|test|fake|super|some|your"
    rb"|here|user|name|admin|root|guest|tiger|foo|bar|baz|abc|api|key|dev|the|my|me|db|12345?6?7?8?|123"
)
_UNREACHABLE_HOST = re.compile(
    rb"(?i)[^.:]*|\[::1?\]|127\.[\d.]+|0\.0\.0\.0|host\.docker\.internal"
    rb"|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid|localhost)"
)
# The lookahead finds a setting inside another's value too, as in one line of JSON.
_SETTING = re.compile(
    rb"""(?x)
    (?<![\w.-]) (?P<name>[\w.-]{1,100})
    (?=
        (?:
            ["']?[ \t]*[=:][ \t]*(?:&\w+[ \t]+)?
            (?:(?:[|>][-+\d]{0,2}|<<[-~]?\w+|"{3}|'{3}|\[)[ \t]*\r?\n\s* | \r?\n[ \t]+(?![\w.-]+:\s|[\s\#]))?
            (?:-[ ]|\[(?=["']))?
            | ["'],[ \t]* | "[ ]value= | >(?=[^<\n]*</)
        )
        (?: "(?P<double><%.*?%>|[^"\n]*)" | '(?P<single><%.*?%>|[^'\n]*)'
        | (?P<bare>[^\n]{0,300}?)(?:[ \t]\#|</|\r?\n|\Z) )
    )
    """
)
_CREDENTIAL_NAME = re.compile(
    rb"(?i)token|secret|pass(?:word|wd|phrase)|credential|(?:[_.-]|api|access|private)key(?![a-z])"
    rb"|(?:pass|pwd|auth|authident)(?![a-z])|(?<![a-z])pw(?![a-z])"
)
# Such a name says something about a credential, and does not hold it.
_DESCRIBING_NAME = re.compile(
    rb"(?i)[_.-](?:name|id|arn|file|path|dir|url|uri|type|method|length|ttl|days|version|region|user(?:name)?)s?\Z"
)
_ENDS_AS_A_PASSWORD = (
    rb"(?i)(?:token|secret|pass(?:word|wd|phrase)?|pwd?|(?:api|access|secret|private)_?key)\Z"
)
_MADE_UP_OR_A_PATH = rb"(?i)(?<![a-z])(?:dev|test|local|change|example|dummy|your)|\.(?:pem|key|p8|json)\Z"


def _looks_chosen(password: bytes) -> bool:
    return len(password) >= 8 and re.search(rb"\d[A-Za-z]|[A-Za-z]\d", password) is not None


def _is_stand_in(value: bytes, decoded: bytes) -> bool:
    return bool(_REFERENCE.search(value)) or not _STOCK_WORDS.sub(b"", decoded).strip(b"_-.:@!/ 1*${}<>[]")


def is_real_password(written: bytes, user: bytes, host: bytes) -> bool:
    """Return whether a URL's password is worth stopping for. One for a local host must look chosen."""
    written = _SHELL_DEFAULT.sub(rb"\1", written)
    password = unquote_to_bytes(written)
    if password in (user, b"x-oauth-basic") or _is_stand_in(written, password):
        return False
    return _looks_chosen(password) or not _UNREACHABLE_HOST.fullmatch(host)


def credentials_in(settings: bytes, *, under_any_name: bool = False) -> set[tuple[bytes, bytes]]:
    """Return the names such as `password` or `_authToken` that have a literal value, each with its value."""
    found = set()
    for match in _SETTING.finditer(settings):
        name, written = match["name"], match["double"] or match["single"] or match["bare"] or b""
        if under_any_name or (_CREDENTIAL_NAME.search(name) and not _DESCRIBING_NAME.search(name)):
            value = _SHELL_DEFAULT.sub(rb"\1", written).strip(b" \t,;")
            if len(value) >= 4 and not _NO_LITERAL.fullmatch(value) and not _is_stand_in(value, value):
                found.add((name, value))
    return found


def telling_passwords(settings: bytes) -> set[bytes]:
    """Return the passwords in a settings file that another file would hardly hold by chance."""
    values = (value for name, value in credentials_in(settings) if re.search(_ENDS_AS_A_PASSWORD, name))
    telling = (value for value in values if len(value) >= 12 or _looks_chosen(value))
    return {value for value in telling if not re.search(_MADE_UP_OR_A_PATH, value)}
