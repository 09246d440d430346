"""Tests whose names are identifiers, however a runner or a person writes them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from bot.matching.model import Claim
from bot.matching.vocabulary import FILLER

MAX_NAME = 500

EXTENSIONS = r"py|[cm]?[jt]sx?|rb|go|rs|java|kt|scala|groovy|cc|cpp|cxx|c|h|cs|php|exs?|swift|dart|sh|R|feature|vue"
_FILE = re.compile(rf"[\w.-]+\.(?:{EXTENSIONS})")
_CLASS = r"[A-Z]\w*(?:Tests?|TestCase|IT|ITCase|Suite|Spec|Fixture|Facts)(?:_[A-Z]\w*+)?"
_OWNER = r"(?:\w++\.)+[A-Z]\w*+|Test\w*+|(?=\w*(?:Test|IT))\w++"
_IS_CLASS = re.compile(_CLASS)
_IS_TEST = re.compile(r"test[_A-Z0-9-].*(?<!_)|Test[_A-Z0-9].*|should[_A-Z].*|(?:Fuzz|Example)[A-Z].*")
_TEST_FILE = re.compile(r"(?i:^test[_-]|[_.](?:tests?|spec|unittest|cy|e2e)(?:\.|$))|(?:Tests?|IT|Suite|Spec)\.")
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W_]+")
_TEST_FOLDERS = frozenset({"test", "tests", "spec", "__tests__", "e2e"})

_CODE_LIKE = re.compile(r"\w[A-Z_\d]|\w[./:#\\$-]+\w")
URL = re.compile(r"\b(?:https?|ftp|file|wss?)://[^\s)]*")
SPEC_NUMBER = re.compile(r"[#.]?\btest_\d{4}_")
"""Minitest numbers its specs, and the numbers drift."""
_BRACES = re.compile(r"(?<![\w-])([\w-]++)\{([\w, -]{1,200})\}([\w-]*+)")
_LINES = re.compile(
    r"(?<![\w./-])([\w./-]{1,300}+)(?<=_spec\.rb):(\d++(?:(?:[:,]|, | and | & ):?\d++(?! [a-z]+s\b)){1,12})"
)
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"->[\w.$:>-]++", ""),  # Surefire's call chain: the rest are frames.
        (r"\b(\w++)>\w++\.(?=\w)", r"\1."),  # Surefire's Subclass>Base.method
        (rf"(?<![\w.])(\w++)(\[[^\[\]]*+\])? ?\(({_OWNER})(?:\.\1)?\)", r"\3.\1\2"),
        (rf"\b({_CLASS})(?:\. | [>›»] | ?:: ?| # ?)(?=[a-z]\w*+(?! [a-z]+ [a-z])|\w+[A-Z_])", r"\1."),
        (rf"\b({_CLASS}) (?=[a-z]+[A-Z_])", r"\1."),
        (r"\b(Test[A-Z]\w*+)(?:\. | [>›»#] | ?:: ?| )(?=test[A-Z_])", r"\1."),
        (r"(?<![\w.:#])(test[A-Z_]\w*+)`? (?:in|of|from) `?(Test[A-Z]\w*+)(?![./])", r"\2.\1"),
        (rf"\b({_CLASS})([.#]test[A-Z]\w*+)(?:/|, | and | & )(?=test[A-Z])", r"\1\2 \1."),
        (rf"\.({EXTENSIONS})`?,? (?:(?:at|on) )?line (?=\d)", r".\1:"),
        (r"(?<=\w)/\d++\.(?=[A-Z])", "."),  # GoogleTest's typed suites
        (r"::(case_\d\w*)", r"[\1]"),  # rstest's generated cases
    ]
]
_TOKEN = re.compile(r"(\w(?:\w++|[./:#\\$-]++(?=\w))*+)(\[[^\]]{0,200}\]|-?\*(?!\*))?")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_file(part: str) -> bool:
    return bool(_FILE.fullmatch(part))


def is_test_file(part: str) -> bool:
    return is_file(part) and bool(_TEST_FILE.search(part))


def is_suite(part: str) -> bool:
    """Named as only a class of tests or a build target is."""
    return bool(_IS_CLASS.fullmatch(part)) or part.endswith(("_test", "_spec", "_unittest"))


def is_class(part: str) -> bool:
    return bool(_IS_CLASS.fullmatch(part) or re.match(r"Test[A-Z]", part))


def stem(part: str) -> str:
    return part.rpartition(".")[0] if is_file(part) else part


@lru_cache(1024)
def fold(part: str) -> str:
    """One spelling for `dns_filter_test.cc`, `dns_filter_test` and `DnsFilterTest`."""
    return re.sub(r"[\W_]", "", stem(part)).lower()


def is_common(name: str) -> bool:
    """Short enough to turn up in many classes."""
    return len(words_of(name)) < 3


def is_set_apart(claim: Claim) -> bool:
    """By its tags. A long name is unique enough whatever the tag, and Go's `Test` adds nothing to its length."""
    return bool(claim.tags) and is_common(claim.text.removeprefix("Test"))


def respell(text: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def parts_of(identifier: str) -> list[str]:
    """Folders, files, modules, classes and names, outermost first; line numbers are dropped."""
    parts: list[str] = []
    for segment in re.split(r" > |[\s/:#\\$()]+", identifier):
        parts += [segment] if is_file(segment) else segment.split(".")
    return [part for part in parts if part and not part.isdigit()]


def names_in(line: str) -> Iterator[Claim]:
    """Every identifier that could be a test, a class, a file or a line in one."""
    if not _CODE_LIKE.search(line):
        return
    line = _LINES.sub(_each_line, _BRACES.sub(_expand, SPEC_NUMBER.sub(" ", URL.sub(" ", line))))
    for found in _TOKEN.finditer(respell(line)):
        token, suffix = found[1], found[2] or ""
        plain_word = token.isalpha() and token[1:].islower()
        if not plain_word and len(token) <= MAX_NAME and (claim := _claim(token)):
            before = found.string[max(0, found.start() - 2) : found.start()]
            if suffix.endswith("*") and "*" not in before and _IS_TEST.fullmatch(claim.text.rstrip("_")):
                yield replace(claim, kind="prefix", text=claim.text + suffix[:-1], certain=True)
            elif re.search(r"//[\w/.-]++:[A-Za-z][\w-]*$", before + token):
                yield replace(claim, kind="group")  # A Bazel target
            else:
                yield replace(claim, detail=suffix) if suffix.startswith("[") else claim


def _expand(found: re.Match[str]) -> str:
    if len(found[1]) > MAX_NAME:
        return found[0]
    return " ".join(f"{found[1]}{choice.strip()}{found[3]}" for choice in found[2].split(",")[:12])


def _each_line(found: re.Match[str]) -> str:
    return " ".join(f"{found[1]}:{number}" for number in re.findall(r"\d+", found[2]))


def _claim(token: str) -> Claim | None:
    path, subtest = _without_subtest(token)
    parts = parts_of(path)
    if not parts:
        return None
    *owners, last = parts
    if is_file(last) and last.startswith("test-"):
        last = stem(last)  # In Node's suite a file is a test.
    if is_file(last):
        if not is_test_file(last) and not _TEST_FOLDERS.intersection(owners):
            return None
        line = re.search(r":(\d+)(?::\d+)?$", path)
        return Claim("line", last, tuple(owners), line[1]) if line else Claim("group", last, tuple(owners))
    owner = owners[-1] if owners else ""
    if path.endswith("::tests") and owners:
        return Claim("group", owner, tuple(owners[:-1]))
    in_suite = is_class(owner) or bool(_TEST_FILE.search(owner) and (is_file(owner) or owner.startswith("test")))
    if not in_suite and (is_suite(last) or ("::" in path and last.endswith("_tests"))):
        instantiated = re.fullmatch(r"[A-Z]\w*/\w+", path)
        return Claim("group", last, () if instantiated else tuple(owners))
    in_test_module = "::" in path and any(re.fullmatch(r"tests?(?:_.*)?", part) for part in owners[1:])
    certain = bool(in_suite or in_test_module or _IS_TEST.fullmatch(last))
    words = [last.lower()] if last.lower() in FILLER else words_of(last)
    in_class = bool(owners) and ("::" in path or owner[0].isupper())
    if certain or (last[0].isalpha() and (len(words) > 1 or in_class) and not FILLER.issuperset(words)):
        return Claim("name", last, tuple(owners), subtest, certain=certain)
    return None


def _without_subtest(token: str) -> tuple[str, str]:
    """Slashes part folders, but also GoogleTest's `Prefix/Suite.Name/Parameter` and Go's `Test/subtest`."""
    segments = token.split("/")
    if len(segments) == 1 or any(is_file(segment.partition(":")[0]) for segment in segments[1:]):
        return token, ""
    for index, segment in enumerate(segments[:2]):
        if re.fullmatch(r"[A-Z]\w*\.[A-Za-z]\w*", segment) and (not _IS_TEST.match(token) or "Test" in segment):
            return segment, "/".join(segments[index + 1 :])
    for index, segment in enumerate(segments):
        if re.search(r"(?:^|[.:])(?:Test|Fuzz)[A-Z_0-9]\w*$", segment):
            return "/".join(segments[: index + 1]), "/".join(segments[index + 1 :])
    return token, ""
