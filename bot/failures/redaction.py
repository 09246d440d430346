"""Hide secrets in text from logs. CI services mask only the secrets that they were told about."""

import re
from functools import cache, lru_cache

from bot.failures.named_secrets import NAME_HINTS, named_secrets

HIDDEN = "[redacted]"

_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}+(?![._-]\w)|gh[pousr]_[\w.-]{30,}",  # installation tokens may hold a JWT
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|cbt|dt|ptt|oas|agent|soat)-[\w.-]{16,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    r"xox[abcdeprs]-[\w-]{10,}|xapp-[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_\w{20,}|sk-(?=[\w-]{0,40}[A-Z0-9])[\w-]{32,}",
    r"(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_[op]at_[\w-]{20,}|hv[sb]\.[\w-]{24,}|bkua_\w{30,}",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    r"(?:CCIPAT_|CCIPRJ_|ATATT|AKCp|AGE-SECRET-KEY-|HRKU-|PMAK-|SWMTKN-|ops_eyJ|tskey-|sha256~|glsa_|glc_)[\w+/=-]{30,}",
    r"(?:rubygems_|packagist_[a-z]{3}_|do[opr]_v1_|sntryu_|sq[apu]_|sbp_|shp[a-z]{2}_|pul-|dapi)[a-f0-9]{32,}",
    r"[\w.~]{3}\dQ~[\w.~-]{31,}",  # an Azure application's secret
    # Most other services: a short prefix, and a long run of both cases and digits.
    r"(?!test)(?:[a-z]{2,8}_){1,2}(?=[a-z\d]*+[A-Z])(?=[A-Z\d]*+[a-z])(?=(?:[A-Za-z]*+\d++){2})[A-Za-z\d]{32,}",
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*)?",  # JSON Web Tokens
)

# In each pattern, the group `keep` stays and the rest of the match goes.
_PRIVATE_KEY = r"(?P<keep>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)(?:(?!-----END )[\s\S])*+"
_KEY_WITHOUT_HEADER = (
    r"(?m)(?P<keep>^(?:E )?[ \t]*+)(?=[^a-z\n]*+[a-z])(?=[^A-Z\n]*+[A-Z])(?=[^\d\n]*+\d)"
    r"(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})$"
)
_KNOWN_TOKEN = rf"(?P<keep>)(?:(?<![\w-])|(?<=\\n)|(?<=%3[AD])|(?=gh[pousr]_))(?:{'|'.join(_TOKENS)})"
# A password may hold a slash. A port or a drive with a path is none.
_PASSWORD_IN_URL = (
    r"(?P<keep>://[^\s/:\"']{0,200}+:)(?:(?<!/\w:)(?!\d+/|\$\{|:*\d*\])[^\s\"']{1,1000}|[^\s/]{1,1000})(?=@)"
)
_TOKEN_IN_URL = r"(?P<keep>://)[\w-]{20,1000}+(?=@)"
_CHAT_WEBHOOK = r"(?P<keep>hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]+"
_BEARER = r"(?P<keep>\bBearer )(?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{12,}"
_SIGNED_URL = r"(?i)(?P<keep>[?&](?:sig|signature|x-amz-signature|x-goog-signature|key)=)[\w%+/=.-]{12,}"
# What stands between two words of a command, in a shell's line or in a list.
_GAP = r"(?:\\?[\"'],)? (?:\\?[\"'])?"
_ARGUMENT = r"(?!\[redacted\]|\*\*\*|\$\{|\$[A-Z_]+\b)(?:[^\s\"'\\]|\\(?![\"'n]))+"
_CURL_LOGIN = (
    rf"(?P<keep>\bcurl\b[^\n]{{0,300}}?[ \"'](?:-u|--user|--proxy-user)(?:{_GAP}|=)?[^\s:]{{1,100}}:){_ARGUMENT}"
)
# docker login -p X, mysql -pX, redis-cli -a X
_SHORT_OPTION = (
    rf"(?P<keep>\b(?:login|sshpass)\b[^\n;|&]{{0,200}}?[ \"']-p{_GAP}"
    rf"|\b(?:mysql\w*|mariadb)\b[^\n;|&]{{0,200}}?[ \"']-p"
    rf"|\bredis-cli\b[^\n;|&]{{0,200}}?[ \"']-a{_GAP}){_ARGUMENT}"
)
# auth=('ci', 'X'), HTTPBasicAuth("ci", "X")
_LOGIN_PAIR = r"(?i)(?P<keep>auth[\"']?[ =:]{0,40}\(b?[\"'][^\s\"']{1,100}[\"'], ?b?[\"'])[^\"'\n]+"
# Each pattern, with the words of which a text must hold one, in lower case. Most texts are spared most patterns so.
_SECRETS = {
    _PRIVATE_KEY: ("-----begin",),
    _KEY_WITHOUT_HEADER: ("",),
    _KNOWN_TOKEN: ("",),
    _PASSWORD_IN_URL: ("://",),
    _TOKEN_IN_URL: ("://",),
    _CHAT_WEBHOOK: ("hooks",),
    _BEARER: ("bearer",),
    _SIGNED_URL: ("?", "&"),
    _CURL_LOGIN: ("curl",),
    _SHORT_OPTION: ("login", "sshpass", "mysql", "mariadb", "redis-cli"),
    _LOGIN_PAIR: ("auth",),
}
_LONGEST_CACHED = 200
_compiled = cache(re.compile)


def redact(text: str) -> str:
    """The text with tokens, keys, passwords and credentials in URLs and headers replaced by `[redacted]`."""
    return _redact_line(text) if len(text) <= _LONGEST_CACHED else _redact(text)


def _redact(text: str) -> str:
    lower = text.lower()
    for source, words in _SECRETS.items():
        if any(word in lower for word in words):
            text = _compiled(source).sub(rf"\g<keep>{HIDDEN}", text)
    return _hide_named(text) if any(word in lower for word in NAME_HINTS) else text


# A test's id is redacted several times in one log, and again for each job of a matrix.
_redact_line = lru_cache(maxsize=16_384)(_redact)


def _hide_named(text: str) -> str:
    parts, position = [], 0
    for start, end in named_secrets(text):
        parts += [text[position:start], HIDDEN]
        position = end
    return "".join([*parts, text[position:]])
