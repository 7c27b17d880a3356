"""Describe what private keys, vendors' tokens and other credentials look like."""

import base64
import re
from dataclasses import dataclass
from functools import cached_property

# No pattern may match or look further than this, so that the scanner can work in windows.
LONGEST_MATCH = 8192
# The prefix of a compact shape lies in an unbroken run of at least this many TOKEN_BYTES.
SHORTEST_RUN = 23
TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+/=~"

_PARTS = {
    "<alnum>": "[A-Za-z0-9]",
    "<upper>": "[A-Z0-9]",
    "<lower>": "[a-z0-9]",
    "<hex>": "[a-f0-9]",
    "<url64>": "[A-Za-z0-9_-]",
    "<base64>": "[A-Za-z0-9+/]",
    "<uuid>": "[a-f0-9]{8}(?:-[a-f0-9]{4}){3}-[a-f0-9]{12}",
    "<end>": "(?![A-Za-z0-9])",
    "<stop>": "(?![A-Za-z0-9_+/-])",
    "<gitlab>": "(?=[a-z_-]{0,40}[A-Z0-9])[A-Za-z0-9_-]{20,300}",
    # A JWT's claims, and its signature unless that is out of reach. Tutorials' subject is 1234567890.
    "<claims>": r"(?!zdWIiOiIxMjM0NTY3ODkw)(?:[\w-]{4000}|[\w-]{10,3999}={0,2}\.[\w-]{20})",
    # Not a name made of words: a capital comes soon, and so does a small letter.
    "<mixed>": "(?=[^A-Z]{0,40}[A-Z])(?=[^a-z]{0,40}[a-z])",
    # Not the middle of base64 data, or of a path or a hyphenated name.
    "<apart>": "(?<![+/_-]<prefix>)",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Shape:
    """One form of a secret. Every match of `pattern` starts with `prefix`, which is quicker to find."""

    rule: str
    prefix: bytes
    rest: str
    is_compact: bool

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        source = re.sub(r"(?<!\?P)<\w+>", lambda part: _PARTS.get(part[0], part[0]), f"<prefix>{self.rest}")
        return re.compile(source.encode().replace(b"<prefix>", re.escape(self.prefix)))

    @property
    def starts_a_word(self) -> bool:
        """Whether the prefix is too short to trust inside a word, and is not the middle of the token."""
        return len(self.prefix) <= 6 and not self.rest.startswith("(?<=")


def _shapes(rule: str, prefixes: str, rest: str, *, is_compact: bool = True) -> list[Shape]:
    return [
        Shape(rule=rule, prefix=prefix.encode(), rest=rest, is_compact=is_compact)
        for prefix in prefixes.split("|")
    ]


def _table(text: str) -> list[Shape]:
    return [shape for row in text.strip().splitlines() for shape in _shapes(*row.split())]


def _base64_key_headers() -> str:
    # As in a kubeconfig or a Kubernetes secret. The first 14 digits are those of "-----BEGIN".
    headers = (
        f"-----BEGIN {kind}PRIVATE KEY" for kind in ("", "RSA ", "EC ", "DSA ", "OPENSSH ", "ENCRYPTED ")
    )
    return "|".join(base64.b64encode(header.encode()).decode()[14:-4] for header in headers)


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

# Rule, prefixes, and what follows. A rule's name is part of its findings' ids, so it never changes.
_TOKENS = r"""
1password-key          A3-                    <upper>{6}-<upper>{6}-?<upper>{5}(?:-<upper>{5}){3}<end>
1password-token        ops_eyJ                [A-Za-z0-9+/_-]{200}
adafruit-key           aio_                   <mixed>(?=\D{0,27}\d)<alnum>{28}<stop>
adobe-secret           p8e-                   <mixed><url64>{32}<stop>
airtable-token         pat                    <alnum>{14}\.<hex>{64}<end>
alibaba-key            LTAI                   <apart><alnum>{20}<stop>
anthropic-key          sk-ant-                [a-z]{3,8}\d\d-<url64>{80,300}
apify-token            apify_api_             <alnum>{36}<end>
artifactory-token      AKCp                   <apart><alnum>{69}<stop>
artifactory-token      cmVmd                  <apart><alnum>{59}<stop>
atlassian-token        ATATT3|ATCTT3          [A-Za-z0-9_=-]{180}
authress-key           .acc                   (?<=<alnum>{4}\.acc)[_-]<url64>{10,32}\.<mixed>[\w+/=-]{30}
aws-bedrock-key        ABSK                   <apart><base64>{109}
aws-bedrock-key        bedrock-api-key-       YmVkcm9jay5hbWF6b25hd3MuY29t
azure-client-secret    Q~                     (?<=[\w~.-]{3}\dQ~)<mixed>[\w~.-]{31,34}(?![\w~.-])
buildkite-token        bkua_                  <lower>{40}<end>
circleci-token         CCIPAT_                <alnum>{22}_<hex>{40}
clickhouse-secret      4b1d                   <apart><mixed><alnum>{38}<stop>
clojars-token          CLOJARS_               <alnum>{60}
cloudflare-origin-key  v1.0-                  <hex>{24}-<hex>{146}
cloudflare-token       cfut_|cfat_|cfk_       <alnum>{40}<hex>{8}<end>
contentful-token       CFPAT-                 <url64>{43}
databricks-token       dapi                   <hex>{32}<end>
defined-key            dnkey-                 [\w=-]{26}-[\w=-]{52}
deno-token             ddp_|ddw_              <mixed><alnum>{36}<end>
digitalocean-token     dop_v1_|doo_v1_|dor_v1_  <hex>{64}
discord-webhook        /api/webhooks/         \d{17,20}/<url64>{60}
docker-token           dckr_                  [po]at_<url64>{27,64}
doppler-token          dp.                 (?:pt|ct|sa|scim|audit|st(?:\.[\w-]{2,35})?)\.<alnum>{40,44}<end>
dropbox-token          sl.                    (?:u\.)?<mixed>[\w=-]{130}
duffel-token           duffel_live_|duffel_test_  <mixed>[\w=-]{43}
dynatrace-token        dt0c01.                <alnum>{24}\.<alnum>{64}
easypost-key           EZAK|EZTK              <apart><alnum>{54}<stop>
facebook-token         EAAC|EAAM              <apart>(?!<alnum>{0,96}AAAA)<alnum>{100}
figma-token            figd_|figp_            <mixed><url64>{40}
flutterwave-key        FLWSECK                (?:_TEST)?-(?:<lower>{32}-X|<lower>{12}<end>)
fly-token              fo1_                   <mixed><url64>{43}<stop>
fly-token              fm1a_|fm1r_|fm2_       <base64>{100}
frameio-token          fio-u-                 [\w=-]{64}
github-token           ghp_|gho_|ghu_|ghs_|ghr_  <alnum>{36,251}<end>
github-token           ghs_                   \d{1,12}_eyJ<url64>{10,200}\.<url64>{20}
github-token           github_pat_            \w{82}
gitlab-session         _gitlab_session        =<lower>{32}
gitlab-token           glpat-|gldt-|glrt-|glrtr-|glcbt-|glptt-  <gitlab>
gitlab-token           glft-|glimt-|gloas-|glagent-|glsoat-|glffct-  <gitlab>
gitlab-token           GR1348941              <url64>{20}
google-api-key         AIza                   <url64>{35}(?![A-Za-z0-9_+/=-])
google-oauth-secret    GOCSPX-                <url64>{28}
google-oauth-token     ya29.                  <url64>{60,300}
grafana-token          eyJrIjoi               <alnum>{70}
grafana-token          glc_                   <mixed><base64>{32}
grafana-token          glsa_                  <alnum>{32}_[A-Fa-f0-9]{8}
groq-key               gsk_                   <alnum>{52}<end>
harness-key            pat.|sat.              <url64>{22}\.<alnum>{24}\.<alnum>{20}
heroku-key             HRKU-                  (?:AA<url64>{58}|<uuid>)
hubspot-token          pat-na1-|pat-eu1-      <uuid>
hugging-face-token     hf_|api_org_           (?=[a-z0-9]{0,33}[A-Z])<alnum>{34}(?![A-Za-z0-9_])
infracost-key          ico-                   <mixed><alnum>{32}<stop>
intra42-secret         s-s4t2ud-|s-s4t2af-    <hex>{64}
jwt                    .eyJ|.eyA|.ewo         (?<=<url64>{15}<prefix>)<claims>
jwt                    ZXlKaGJHY2lP|ZXlKMGVYQWlP|ZXlKcmFXUWlP  <base64>{64}
langsmith-key          lsv2_pt_|lsv2_sk_      <hex>{32}_<hex>{10}
linear-key             lin_api_               <alnum>{40}
mailchimp-key          -us                    (?<=<hex>{32}-us)\d\d?<stop>
mailgun-key            key-                   <apart><hex>{32}<stop>
mapbox-secret          sk.eyJ                 <url64>{40,300}\.<url64>{22}
maxmind-key            _mmk                   (?<=<alnum>{6}_<alnum>{29}_mmk)<end>
new-relic-key          NRAK-|NRII-|NRIQ-      <url64>{25}
notion-token           ntn_                   \d{11}<alnum>{35}
notion-token           secret_                <mixed>(?=\D{0,42}\d)<alnum>{43}<stop>
npm-token              npm_                   <alnum>{36}<end>
nvidia-key             nvapi-                 <mixed><url64>{64}
octopus-key            API-                   <apart><upper>{26,32}<stop>
openai-key             sk-                    (?:proj|svcacct|admin)-<url64>{80,300}
openai-key             sk-                    <url64>{20,100}T3BlbkFJ<url64>{20}
openrouter-key         sk-or-v1-              <hex>{64}
openshift-token        sha256~                <url64>{43}<stop>
perplexity-key         pplx-                  <alnum>{48}<end>
pinecone-key           pcsk_                  <alnum>{5,6}_<alnum>{63}
plaid-token            access-production-|access-development-  <uuid>
planetscale-token      pscale_tkn_|pscale_pw_|pscale_oauth_  <mixed>[\w=.-]{32}
posthog-key            phx_                   <mixed><alnum>{43,48}<end>
postman-key            PMAK-                  <hex>{24}-<hex>{34}
prefect-key            pnu_|pnb_              <alnum>{36}<end>
private-key            AGE-SECRET-KEY-1       <upper>{58}<end>
pulumi-token           pul-                   <hex>{40}<end>
pypi-token             pypi-AgE               (?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZw)<url64>{50,300}
readme-key             rdme_                  <lower>{70}
replicate-token        r8_                    <apart><mixed><alnum>{37}<stop>
rubygems-key           rubygems_              <hex>{48}<end>
scalingo-token         tk-us-                 <mixed><url64>{48}
sendgrid-key           SG.                    <url64>{22}\.<url64>{43}(?!<url64>)
sendinblue-key         xkeysib-|xsmtpsib-     <hex>{64}-<alnum>{16}
sentry-token           sntrys_eyJ             [\w+/=]{100}
sentry-token           sntryu_                <hex>{64}
settlemint-token       sm_aat_|sm_pat_|sm_sat_  <alnum>{16}<end>
shippo-token           shippo_live_|shippo_test_  [A-Fa-f0-9]{40}
shopify-token          shp                    (?:at|ca|pa|ss)_[a-fA-F0-9]{32}<end>
slack-token            xox                    [abeoprs]-(?:\d{1,14}-){1,4}[A-Za-z0-9-]{18,200}
slack-token            xoxa-|xoxr-            (?=\D{0,40}\d)<alnum>{20}
slack-token            xapp-                  \d-<upper>{9,13}-\d{10,14}-<alnum>{32,128}
sonar-token            squ_|sqp_|sqa_         <hex>{40}<end>
sourcegraph-token      sgp_                   (?i:(?:<hex>{16}_|local_)?<hex>{40})<end>
square-token           sq0atp-|sq0csp-        <url64>{22}
square-token           EAAA                   <apart>(?!<url64>{0,57}AAA)<url64>{60}(?!=)<stop>
stripe-live-key        sk_live_|rk_live_|sk_prod_|rk_prod_  <alnum>{24,247}
stripe-webhook-secret  whsec_                 <base64>{32}
supabase-token         sbp_                   <hex>{40}<end>
supabase-token         sb_secret_             <mixed><url64>{31}
tailscale-key          tskey-                 [a-z]{3,10}-<alnum>{8,24}-<alnum>{24}
teams-webhook          .webhook.office.com    /webhookb2/<url64>{36}@<url64>{36}/IncomingWebhook/<lower>{32}
telegram-token         AA                     (?<=\d{8}:AA)<url64>{33}<stop>
terraform-token        .atlasv1.              (?<=<alnum>{14}\.atlasv1\.)[\w=-]{60}
twilio-key             SK                     <apart>[A-Fa-f0-9]{32}<stop>
typeform-token         tfp_                   <mixed>(?=\D{0,50}\d)<alnum>{40,46}_<alnum>{10}
vault-token            hvs.|hvb.              <url64>{90,300}
xai-key                xai-                   <alnum>{80}
yandex-key             AQVN                   <apart><url64>{35,38}(?!=)<stop>
"""

_SLACK_PATH = (
    r"\\?/(?:services|workflows|triggers)\\?/[TE]<upper>{8,12}(?:\\?/<upper>{8,20}){1,2}\\?/<alnum>{24}"
)
_AWS_LABEL = r"(?<=[Ss]<prefix>)(?i:(?:[ _.-]?access)?[ _.-]?key|(?<=aws.secret)|(?<=awssecret))"
_ASSIGNMENT = r"""[\s"'\\:=>,\]]{1,80}"""
# Kubernetes and others give the label as a `name`, and then a `value`.
_AWS_SECRET = (
    rf"{_AWS_LABEL}{_ASSIGNMENT}(?:[Vv]alue{_ASSIGNMENT})?(?P<body><mixed><base64>{{40}})(?![\w+/=])"
)
_NOT_IN_A_URL = r"""\x00-\x20\x7f-\xff"'`\\"""
_HOST = r"(?P<host>[\w.-]{1,100}(?![\w.-])|\[[\dA-Fa-f:.]{2,45}\])"
# JSON may escape each slash, and does so again for each level of quoting.
_SLASHES = r"://|:\/\/|:\\/\\/"
_AFTER_A_SCHEME = r"(?<=\w<prefix>)"
_ESCAPED_SLASH = r"\\{1,2}/"
# People paste passwords with `/`, `?` or `#` unencoded. These look the same, and have an `@` in their path:
# a port or what stands for one, an IPv6 address, a drive, and git's and bundlers' `host:path`.
_HOST_AND_PATH = (
    r"(?:[^:/]{0,100}:(?:\d{1,5}|\w{0,20}(?i:port)|\$\w{1,40}|%\w|\*|\.{1,2}|[$#%]?[{<\[(][^/]{0,60}[}>\])]s?)"
    r"|\[[\dA-Fa-f:.]{2,45}\](?::\d{1,5})?|[A-Za-z]:|git@[\w.-]{1,100}:[\w.~-]{0,100})\\{0,2}[/?#]"
)
_PASSWORD_BEFORE_HOST = (
    rf"{_AFTER_A_SCHEME}(?!{_HOST_AND_PATH})(?P<user>[^{_NOT_IN_A_URL}/?#:]{{0,100}}):"
    rf"(?P<body>(?:[^{_NOT_IN_A_URL}@:]|:(?!\\{{0,2}}/\\{{0,2}}/)|{_ESCAPED_SLASH}){{3,300}})@{_HOST}"
)
_PASSWORD_IN_QUERY = (
    rf"{_AFTER_A_SCHEME}(?:(?P<user>[\w.-]{{1,100}})@)?{_HOST}"
    rf"(?:[^{_NOT_IN_A_URL}#:]|:(?!\\{{0,2}}/\\{{0,2}}/)|{_ESCAPED_SLASH}){{0,300}}?"
    rf"[?&;](?i:password|passwd|pwd)=(?P<body>[^{_NOT_IN_A_URL}&;]{{3,300}})"
)

SHAPES = (
    *_table(_TOKENS),
    *_shapes("private-key", "PRIVATE KEY", _ARMOURED_KEY, is_compact=False),
    *_shapes(
        "private-key",
        "Private-Lines: ",
        rf"\d{{1,3}}(?:\s|\\[rn]){{1,4}}{_KEY_DIGIT}{{40}}",
        is_compact=False,
    ),
    *_shapes("private-key", "LS0tLS1CRUdJTi", rf"(?:{_base64_key_headers()})<base64>{{100}}"),
    *_shapes("aws-access-key", "A", "(?:KIA|SIA|BIA|CCA|3T<upper>)[A-Z2-7]{16}<end>", is_compact=False),
    *_shapes("aws-secret-key", "ecret|ECRET", _AWS_SECRET, is_compact=False),
    *_shapes("slack-webhook", "hooks.slack.com", _SLACK_PATH, is_compact=False),
    # The key that is let through is the storage emulator's, which Microsoft publishes.
    *_shapes("azure-storage-key", "AccountKey=", "(?!Eby8vdM02xNO)<base64>{86}=="),
    *_shapes("url-password", _SLASHES, _PASSWORD_BEFORE_HOST, is_compact=False),
    *_shapes("url-password", _SLASHES, _PASSWORD_IN_QUERY, is_compact=False),
)
# A vendor's token may be a JWT, or stand in a URL. It is then found once, under the vendor's rule.
GENERAL_RULES = ("jwt", "url-password")
