"""Tests whose names are identifiers, however a runner or a person writes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from bot.matching.thread_profile import Claim
from bot.matching.vocabulary import FILLER

MAX_NAME = 500
EXTENSIONS = r"py|[cm]?[jt]sx?|rb|go|rs|java|kt|scala|groovy|cc|cpp|cxx|c|h|cs|php|exs?|swift|dart|sh|R|feature|vue"

_FILE = re.compile(rf"[\w.-]+\.(?:{EXTENSIONS})")
_SCRIPT = re.compile(r"[\w.-]+\.(?:py|sh|rb|pl|[cm]?js)")
# BrokerTest, PoolTest_Http2, ITestUpload
_SUITE = (
    r"(?:[A-Z]\w*(?:Tests?|TestCase|(?<![A-Z]{2})IT|ITCase|Suite|Spec|Fixture|Facts)(?:_[A-Z]\w*+)?|ITest[A-Z]\w*+)"
)
_IS_SUITE = re.compile(_SUITE)
# test_sum, test-fs-watch, TestOpen, shouldClose
_IS_TEST = re.compile(r"test[_A-Z0-9-].*(?<!_)|Test[_A-Z0-9].*|should[_A-Z].*|(?:Fuzz|Example)[A-Z].*")
# test_io.py, cart.spec.ts, BrokerTest.java
_TEST_FILE = re.compile(r"(?i:^test[_-]|[_.](?:tests?|spec|unittest|cy|e2e)(?:\.|$))|(?:Tests?|IT|Suite|Spec)\.")
_TEST_FOLDERS = frozenset({"test", "tests", "spec", "__tests__", "e2e"})
_IN_ANY_PROJECT = frozenset({"test", "tests", "src", "spec", "main", "pkg", "java", "cases", "crate", "mod", "lib"})
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W_]+")
# A line without a joint such as `aB` or `a_b` holds no name.
_CODE_LIKE = re.compile(r"[a-z][A-Z\d]|\w[_./:#\\$-]++\w")
# tests/test_io.py::test_read[utf8], TestWatch*
_TOKEN = re.compile(r"(\w(?:\w++|[./:#\\$-]++(?=\w))*+)(\[[^\]]{0,200}\]|-?\*(?!\*))?")
# test_rounds_{up, down}
_CHOICES = re.compile(r"(?<![\w-])([\w-]{1,200}+)\{([\w, -]{1,200})\}([\w-]*+)")
# order_spec.rb:12, 41 and 77
_LINES = re.compile(r"(?<![\w./-])([\w./-]++)(?<=_spec\.rb):(\d++(?:(?:[:,]|, | and ):?\d++(?! [a-z]+s\b)){1,12})")
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL)"
# TestRig (ERROR): stopped, TestRig - INFO - started, INFO:TestRig:started
_LOGGER = re.compile(rf"(?<![\w.])[\w.]++ (?=[(\[]{_LEVEL}[)\]]:|- {_LEVEL} - )|\b{_LEVEL}:[\w.]++:(?!:)")
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        # Numbers that drift, before a description: Queue#test_0003_waits, cart_spec.rb:7 # Cart adds
        (r"[#.]?\btest_\d{4}_|(?<!\S)\S++(?<=\d) # (?=[A-Za-z])", " "),
        # ProxyTest.starts:5->Base.check:8, where all but the first are frames
        (r"->[\w.$:>-]++", ""),
        # test_get (app.Files.test_get), converts[1](org.acme.ToCsv)
        (r"(?<![\w.])(\w++)(\[[^\[\]]*+\])? ?\(((?:\w++\.)+[A-Z]\w*+|(?=\w*(?:Test|IT))\w++)(?:\.\1)?\)", r"\3.\1\2"),
        # BrokerTest > stops, BrokerTest. stops, BrokerTest stopsCleanly, TestSink > testFlush
        (rf"\b({_SUITE}|Test\w++(?=\W+test))(?:\.? (?:[>›#] )?(?=[a-z]+[A-Z_])|(?:\. | [>›#] )(?!\w+ \w+ \w))", r"\1."),
        # testClose in TestSink
        (r"(?<![\w.:#])(test[A-Z_]\w*+)`? (?:in|of|from) `?(Test[A-Z]\w*+)(?![./])", r"\2.\1"),
        # LogTest.testGrows/testCuts
        (rf"\b({_SUITE})([.#]test[A-Z]\w*+)(?:/|, | and | & )(?=test[A-Z])", r"\1\2 \1."),
        # order_spec.rb line 12
        (rf"\.({EXTENSIONS})`?,? (?:(?:at|on) )?line (?=\d)", r".\1:"),
        # merges::case_5, which rstest generates
        (r"::(case_\d\w*)", r"[\1]"),
        # TestOpen-8 on eight processors, TestOpen.func1 in a trace, TestOpen.txt as an attachment
        (r"\b(Test[A-Z]\w*+)(?:-\d++|\.(?:func\d++|txt|log|zip))\b", r"\1"),
    ]
]


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_file(part: str) -> bool:
    return bool(_FILE.fullmatch(part))


def is_script(part: str) -> bool:
    return bool(_SCRIPT.fullmatch(part))


def is_test_file(part: str) -> bool:
    return bool(_TEST_FILE.search(part))


def is_suite(part: str) -> bool:
    """Whether a name is one that only a class of tests or a build target has."""
    return bool(_IS_SUITE.fullmatch(part)) or part.endswith(("_test", "_spec", "_unittest"))


def is_class(part: str) -> bool:
    return bool(_IS_SUITE.fullmatch(part) or re.match(r"Test[A-Z]", part))


def is_short(name: str) -> bool:
    """Whether a name is short enough to turn up in many classes."""
    return len(words_of(name)) < 3


def stem(part: str) -> str:
    return part.rpartition(".")[0] if is_file(part) else part


@lru_cache(1024)
def fold(part: str) -> str:
    """One spelling for `dns_filter_test.cc`, `dns_filter_test` and `DnsFilterTest`."""
    return re.sub(r"[\W_]", "", stem(part)).lower()


def specific_owners(owners: Sequence[str]) -> list[str]:
    """The owners without the folders and modules that any project has, such as `src`."""
    return [owner for owner in owners if fold(owner) not in _IN_ANY_PROJECT]


def respell(text: str) -> str:
    """Writes a class and its method as `Class.method`."""
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def without_loggers(line: str) -> str:
    """A log's line without the name of the logger that wrote it, which may look like a test's."""
    return _LOGGER.sub(" ", line)


def parts_of(identifier: str) -> list[str]:
    """Split an identifier into folders, files, modules, classes and names, outermost first, without line numbers."""
    parts: list[str] = []
    for segment in re.split(r" > |[\s/:#\\$()]+", identifier):
        parts += [segment] if is_file(segment) else segment.split(".")
    return [part for part in parts if part and not part.isdigit()]


def names_in(line: str) -> Iterator[Claim]:
    """Every identifier that could be a test, a class, a file or a line in one."""
    if not _CODE_LIKE.search(line):
        return
    line = without_loggers(line)
    line = _CHOICES.sub(lambda at: " ".join(at[1] + choice.strip() + at[3] for choice in at[2].split(",")[:12]), line)
    line = respell(_LINES.sub(lambda at: " ".join(f"{at[1]}:{number}" for number in re.findall(r"\d+", at[2])), line))
    for found in _TOKEN.finditer(line):
        token, suffix = found[1], found[2] or ""
        if len(token) > MAX_NAME or not (claim := _claim(token)):
            continue
        before = line[max(0, found.start() - 2) : found.start()]
        if suffix.endswith("*") and "*" not in before and _IS_TEST.fullmatch(claim.text.rstrip("_")):
            yield replace(claim, kind="prefix", text=claim.text + suffix[:-1], certain=True)
        elif re.search(r"//[\w/.-]++:[A-Za-z][\w-]*$", before + token):
            yield replace(claim, kind="group")  # A Bazel target, such as //test/io:ring
        else:
            yield replace(claim, detail=suffix) if suffix.startswith("[") else claim


def _without_case(token: str) -> tuple[str, str]:
    """Splits Go's `TestOpen/twice` and GoogleTest's `Sizes/Ring.Wraps/2` into the test and its case.

    A method of a testify suite, `TestStore/TestOpen`, is a test of its own.
    """
    # Sizes/Ring.Wraps/2
    if found := re.fullmatch(r"(?:\w+/)?(?!Test\w+\.go)([A-Z]\w*\.[A-Za-z]\w*)(?:/(?!.*\.\w+$)(.*))?", token):
        return found[1], found[2] or ""
    # example.org/wal.TestStore/TestOpen/twice
    if found := re.fullmatch(r"((?:.*?[./:])?(?:Test|Fuzz)[A-Z_0-9]\w*(?:/Test[A-Z_]\w*+)?)(?:/(.*))?", token):
        return found[1], found[2] or ""
    return token, ""


@lru_cache(4096)
def _claim(token: str) -> Claim | None:
    path, case = _without_case(token)
    *outer, last = parts_of(path) or ["0"]
    owners, owner = tuple(outer), "".join(outer[-1:])
    if is_file(last):
        # In Node's suite, and under many a project's own harness, a file is a test.
        if last.startswith("test-") or not (is_test_file(last) or _TEST_FOLDERS.intersection(owners)):
            return Claim("name", stem(last), owners, certain=last.startswith("test-"))
        line = re.search(r":(\d+)(?::\d+)?$", path)
        return Claim("line", last, owners, line[1]) if line else Claim("group", last, owners)
    if path.endswith("::tests"):
        return Claim("group", owner, owners[:-1])
    in_suite = is_class(owner) or owner.startswith("test_")
    if not in_suite and (is_suite(last) or last.endswith("_tests")):
        # GoogleTest puts the name of a set of parameters first: Sizes/RingTest
        return Claim("group", last, () if re.fullmatch(r"[A-Z]\w*/\w+", path) else owners)
    if in_suite or _IS_TEST.fullmatch(last) or re.search(r"::tests?(?:_\w*)?::", path):
        return Claim("name", last, owners, case)
    is_code = len(words := words_of(last)) > 1 or "::" in path or owner[:1].isupper()
    is_name = is_code and not (last.endswith(("Error", "Exception")) or FILLER.issuperset(words))
    return Claim("name", last, owners, case, certain=False) if is_name else None
