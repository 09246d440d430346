"""Reads what follows a verb. Each reader takes the text from the verb's end, and returns None for mere prose."""

import re
from typing import NamedTuple


class Arguments(NamedTuple):
    values: tuple[str, ...] = ()
    length: int = 0  # of the text that they took up
    malformed: bool = False


_MALFORMED = Arguments(malformed=True)

_SPACE = r"[^\S\n]"
_LEAD = rf"(?:[*_]++(?=[\s:]))?{_SPACE}*+:?{_SPACE}*+"  # between the verb and its arguments
_QUOTED = r"""(?:``.+?``|`[^`\n]++`|["“”„][^"“”\n]*+["“”]|['‘][^\n]{0,200}?['’](?!\w)|«[^»\n]*+»)"""
_GROUP = r"(?:\([^()\n]*+\)|\[[^\[\]\n]*+\])"  # a comma or a space in here ends nothing
_BRACKETED = rf"\\?\[(?P<inside>(?:(?<!\w){_QUOTED}|\[[^\[\]]*+\]|(?!\\\])[^\[\]])*+)\\?\]"
_SENTENCE_END = r"(?:[.!?;…][*_)]*+(?:\s|$)|\n|$|<!--|</?[a-z]++\s?/?>|(?<=\s)@|\s[-–—|]++\s)"
_PHRASE = rf"(?:(?<!\w){_QUOTED}|{_GROUP}|(?!{_SENTENCE_END})[^)])*+"
_ITEM = re.compile(rf"""{_QUOTED}(?=\s*+(?:[,，、`"“]|$))|(?!\s)(?:{_GROUP}|[^,，、\n])++""")
_COURTESY = re.compile(r"(?:^|\s)(?:please|pls|plz|thanks|thank you|thx)$", re.I)

# Words that carry the sentence on, where a name could stand but need not.
_FILLER = re.compile(
    r"""(?:
        a|after|again|also|an|and|as|at|because|but|cc|for|from|here|i|if|imo|in|it|its|just|like|maybe|me|my|now|of
      | on|once|one|or|please|pls|plz|probably|since|so|thank|thanks|that|the|then|there|these|they|this|those|though
      | thx|to|too|unrelated|we|when|which|while|with|you
    )(?![\w/#\[(-]|[.:]+\w)""",
    re.VERBOSE | re.IGNORECASE,
)
_ISSUE = re.compile(
    rf"""{_LEAD}(?:issue{_SPACE}+)?(?:
        (?:\[[^\[\]\n]*\]\(|<)?(?P<url>https?://[^\s<>()]+/issues/[1-9][0-9]{{0,9}}\b(?:[/?\#][\w=&/?\#-]*)?)
      | [\[(`"]?(?:\\?\#|GH-)(?P<number>[1-9][0-9]{{0,9}})\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST_AFTER_ISSUE = re.compile(
    rf"[)>]?{_SPACE}++(?P<test>{_QUOTED}|(?P<bare>(?=\w\S{{0,200}}?(?:_|::|\w\w[./]\w\w|(?<=[a-z])[A-Z]))[^\s<,]*[\w\]]))"
)
# What a verb without arguments acts on anyway: rerun the failed jobs, quarantine this test
_OBJECT = (
    rf"{_LEAD}(?:(?:all|checks?|ci|failed|failing|flaky|issue|it|jobs?|one|please|tests?|the|them|these|this)"
    rf"(?![\w/\[-]|[.:]+\w){_SPACE}*+)*+"
)
_LIMIT = re.compile(rf",?{_SPACE}*+(?:until|till?|for(?! (?:now|me|us)\b))\b", re.IGNORECASE)
_END = re.compile(
    rf""",?{_SPACE}*+(?:
        (?:until|till?){_SPACE}++[`"]?(?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})\b[`"]?
      | for{_SPACE}++(?P<count>[0-9]{{1,9}}|a|one){_SPACE}*+(?P<unit>day|week|month)s?\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Errors often quote something themselves: "KeyError: "a" is missing".
_NESTED_QUOTES = r'"(?:(?<=[\s(\[=:])"[^"\s][^"\n]*+"(?=[^"\n]*+")|[^"\n])++"'
_TEXT = re.compile(rf"{_LEAD}(?P<quoted>{_NESTED_QUOTES}|“[^”\n]++”|{_QUOTED})")


def anything(text: str) -> Arguments:
    return Arguments()


def nothing(text: str) -> Arguments:
    """Read a verb that takes no arguments.

    A name or a time limit after the verb is a mistake: without it, the verb would do more than was asked.
    """
    start = _end_of(_OBJECT, text)
    if _is_prose(text, start) and not _LIMIT.match(text, start):
        return Arguments()
    return Arguments(length=_end_of(_PHRASE, text.partition("`")[0], start), malformed=True)


def optional_end(text: str) -> Arguments:
    """Read an optional end: a date, or a span such as `7 days`."""
    found = _END.match(text, _end_of(_OBJECT, text))
    if not found:
        return nothing(text)
    count = found["count"] if (found["count"] or "").isdigit() else "1"
    return Arguments((found["date"] or f"{count} {found['unit'].lower()}s",), found.end())


def required_list(text: str) -> Arguments:
    start = _end_of(rf"{_LEAD}(?:labels?(?::|(?={_SPACE}*\\?\[)){_SPACE}*)?(?:\n(?=\\?\[))?", text)
    found = _list(text, start)
    return found if found.values else _MALFORMED


def optional_list(text: str) -> Arguments:
    start = _end_of(_LEAD, text)
    return Arguments() if _is_prose(text, start) else _list(text, start)


def issue(text: str) -> Arguments | None:
    if found := _ISSUE.match(text):
        reference = found["url"] or found["number"]
        # A test may follow. Bare words there are prose unless they look like a name: test_x, a.b, aB.
        test = _TEST_AFTER_ISSUE.match(text, found.end())
        if test and (name := _unescape(test["bare"]) if test["bare"] else _unquote(test["test"]).strip()):
            return Arguments((reference, name), test.end())
        return Arguments((reference,), found.end())
    # "not" and "same as" also begin ordinary sentences, so only a try at a reference is answered.
    attempt = rf"{_LEAD}(?:#|https?:|[\w./-]+#|[0-9]*{_SPACE}*{_SENTENCE_END})"
    return _MALFORMED if re.match(attempt, text) else None


def quoted_text(text: str) -> Arguments | None:
    if (found := _TEXT.match(text)) and (value := _unquote(found["quoted"])).strip():
        return Arguments((value,), found.end())
    return None if re.match(rf"{_LEAD}out\b", text, re.I) else _MALFORMED


def optional_name(text: str) -> Arguments:
    start = _end_of(rf"{_LEAD}(?:tests?(?::?{_SPACE}+|(?={_SENTENCE_END}|,)))?", text)
    if found := re.compile(rf"{_QUOTED}|{_BRACKETED}").match(text, start):
        name = _unquote(found[0]) if found["inside"] is None else _clean(found["inside"])
        return Arguments((name.strip(),), found.end()) if name.strip() else _MALFORMED
    if text.startswith(tuple("`\"“'‘["), start):
        return _MALFORMED
    if _is_prose(text, start):
        return Arguments()
    end = _end_of(rf"(?:{_GROUP}|[^\s<)])*+", text, start)
    name = text[start:end].rstrip(".,;:!?")
    if name.isalpha() and name[1:].islower():
        # A title without its quotes. Taking it for no name would mean every failure.
        end = _end_of(_PHRASE, text, start)
        name = _COURTESY.sub("", text[start:end].partition(",")[0]).strip()
    return Arguments((_unescape(name),), end)


def _list(text: str, start: int) -> Arguments:
    if re.compile(r"`\[[^`\n]*\]`").match(text, start):
        found = _list(text, start + 1)
        return found._replace(length=found.length + 1)
    if not text.startswith(("[", "\\["), start):
        end = _end_of(_PHRASE, text, start)
        phrase = re.sub(rf"({_QUOTED}|{_GROUP})|\sand\s", lambda found: found[1] or ",", text[start:end]).rstrip(".!?…")
        items = [item if re.fullmatch(_QUOTED, item) else _COURTESY.sub("", item) for item in _split(phrase)]
        return Arguments(_cleaned(items), end)
    items, end = [], start
    while group := re.compile(rf"[ ,]*{_BRACKETED}(?!\(http)").match(text, end):
        items, end = items + _split(group["inside"]), group.end()
    return Arguments(_cleaned(items), end) if end > start else _MALFORMED


def _split(items: str) -> list[str]:
    return [item.strip() for item in _ITEM.findall(items)]


def _cleaned(items: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(_clean, items)))


def _clean(item: str) -> str:
    item = item.strip().removeprefix("**").removesuffix("**")
    return " ".join((_unquote(item) if re.fullmatch(_QUOTED, item) else _unescape(item)).split())


def _unquote(quoted: str) -> str:
    return quoted[2:-2].strip() if quoted.startswith("``") else quoted[1:-1]


def _unescape(text: str) -> str:
    return re.sub(r"\\([\[\]()*_#])", r"\1", text)


def _is_prose(text: str, start: int) -> bool:
    begins_a_name = re.compile(r"""[\w`"“„«'‘\[\\]|[./*]+\w""").match(text, start)
    return not begins_a_name or bool(_FILLER.match(text, start))


def _end_of(pattern: str, text: str, start: int = 0) -> int:
    found = re.compile(pattern, re.IGNORECASE).match(text, start)
    return found.end() if found else start
