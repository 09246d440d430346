"""Finds a secret by the name that stands before it, in the ways that programs print a name with its value.

The surer the name and the sign between the two, the less the value has to look like a secret. So `password='abc'` is
one, and `Unexpected token: import` is not.
"""

import re
from collections.abc import Iterator

from bot.failures.lazy_regex import regex

NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "key", "auth", "cookie")
"""Texts of which every secret's name holds one."""

# DB_PASSWORD, clientSecret, X-Api-Key, TOKEN_B64: only the end of a name is looked at.
_NAME = (
    r"(?:(?P<password>pass(?:word|wd|phrase)|[_.-]pass|(?:store|key)pass|pwd)|(?P<header>authorization|cookie)"
    r"|secret|token|credentials?|_auth|(?P<short>\bpass|\bauth)"
    r"|(?:api|app|auth|access|account|private|secret|signing|encryption|license|master|subscription)[_ -]?key)"
    r"(?:[_-]?(?:value|hash|base(?:64)?|b64|confirmation|\d))?"
)
_QUOTE = r"(?:\\{0,3}[\"'`]|&quot;)"
_SIGN = (
    rf"(?P<name_quote>{_QUOTE})?\]?(?:"
    rf"[,\s]{{1,40}}{_QUOTE}?(?P<value_key>value){_QUOTE}?[ ]?[=:]"  # name="password" value=
    r"|(?:: ?\w{1,20})?[ \t]{1,80}(?P<spaced>=>|:=|[=!]==?|->|=)"  # password: str =
    r"|(?P<equals>=>|:=|=(?!=)|%3D)"
    r"|[ \t]{0,80}(?P<colon>:)(?!:)"
    r"|(?P<comma>,)(?:\s{1,40}(?:E\s{1,40})?)?"  # ['--password', also where pytest wraps the list
    r"|(?P<tag>>)"
    r"|(?=[ (])"
    r")(?P<gap>[ \t]{0,80})"
)
_MASK = r"(?i:redacted|secure|filtered|masked)\b"
# Some("…"), SecretStr('…'), []string{"…"}, [Basic …]
_WRAPPER = rf"(?P<wrapper>[\w.\[\]]{{0,20}}[\[({{] ?(?=[bu]?{_QUOTE})|\[(?!{_MASK}))?"
_SCHEME = r"(?P<scheme>(?:basic|bearer|token|bot|apikey|digest|negotiate|ntlm) )?"
_NAMED = regex(rf"(?i){_NAME}{_SIGN}{_WRAPPER}(?:[bru]?(?P<quote>{_QUOTE}))?{_SCHEME}")

_JUDGED_LENGTH = 120
"""How much of a value decides whether it is a secret. Without a bound, a line of names would take quadratic time."""
_FLAG_START = regex(r"(?<![\w-])--?[\w.-]*\Z")
# A bare value ends at a space, a closing quote or tag, an escaped line end, or the next `name=`.
_BARE_VALUE = regex(r"(?:(?![&;,][A-Za-z_.-]{1,40}[=:]|;[A-Za-z ]{1,40}=|\\[nr\"']|</|&quot;)[^\s\"'`]|[\"'`](?=\w))++")
_MORE_COOKIES = regex(r"(?:; ?[^\s\"'\\;]+)*+")
_PLACEHOLDER = regex(
    rf"(?i:none|null|nil|true|false|undefined|str|string|yes|no)|\[{_MASK}.*|\*+|\W{{1,3}}"
    r"|\$[A-Z_][A-Z_]*\d?|\$\{.*|\$\([a-z]+|\{\{.*|\{[a-z_.]*\}?|<[A-Za-z_ .:-]*>?|%\(?[a-z_]*\)?[sv]|%[A-Z_]+%"
)
# self.password, read_token(path), config["a"], os.environ[
_CODE = regex(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+|[a-z_]+_[a-z_]+|[A-Za-z_.]+\d{0,3}[(\[](?:[a-z_.]*|[\"'].*)")
_LOOKS_RANDOM = regex(r"(?=.*[\d$&!@#%^*+=~])(?=.*[A-Za-z])\S{6,}|[A-Za-z/_-]{16,}(?<![a-z]{16})|\d{8,}")
_FOLDER = regex(r"/[a-z]*(?:/.*)?|/[A-Z][a-z]+/.*|/__w/.*|[A-Za-z]:[\\/].*")


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The start and the end of each value that a telling name marks as a secret."""
    position = 0
    while named := _NAMED.search(text, position):
        start = position = named.end()
        value = _value_after(named, start + _JUDGED_LENGTH)
        if len(value) >= 3 and not _PLACEHOLDER.fullmatch(value) and _is_secret(named, value):
            position = start + len(_value_after(named, len(text)))
            yield start, position


def _value_after(named: re.Match[str], limit: int) -> str:
    text, start = named.string, named.end()
    if quote := named["quote"]:
        escape = r"\\.|" if len(quote) == 1 else ""
        quoted = re.compile(rf"(?:{escape}(?!{re.escape(quote)}).)*+").match(text, start, limit)
        return quoted[0] if quoted else ""
    if not (bare := _BARE_VALUE.match(text, start, limit)):
        return ""
    more = _MORE_COOKIES.match(text, bare.end() - bare[0].endswith(";"), limit) if named["header"] else None
    return text[start : (more or bare).end()].rstrip(",;.)]}")


def _is_secret(named: re.Match[str], value: str) -> bool:
    before = named.string[max(0, named.start() - 60) : named.start()]
    if (named["password"] or "").lower() == "pwd" and not before.endswith(";") and _FOLDER.fullmatch(value):
        return False  # the shell's working directory
    if named["header"] and named["scheme"]:
        return True
    looks_random = bool(_LOOKS_RANDOM.fullmatch(value)) and not _CODE.fullmatch(value)
    if named["equals"] or named["value_key"] or (named["quote"] and (named["colon"] or named["spaced"])):
        is_sure = not (named["short"] or named["header"] or (named["wrapper"] and _CODE.fullmatch(value.lower())))
        return is_sure or looks_random
    if named["short"]:
        return False  # --- PASS: TestRetry2
    if _FLAG_START.search(before + named[0][:1]):
        return not value.startswith("-") and bool(named["password"] or looks_random)
    if named["tag"]:
        return looks_random or named.string.startswith("</", named.end() + len(value))
    if named["colon"] or named["spaced"]:
        return looks_random or (bool(named["password"]) and _stands_alone(named, value))
    is_pair = not named["comma"] or named["name_quote"]
    return bool(named["quote"] and is_pair and looks_random)


def _stands_alone(named: re.Match[str], value: str) -> bool:
    """Whether a plain word is a field's value, as in `{Password:hunter}`, and neither prose nor code."""
    follows = named.string[named.end() + len(value) :][:1]
    return not _CODE.fullmatch(value) and (not named["gap"] or follows in ("", "\n", "}", ","))
