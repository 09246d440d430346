"""The English words with which people report failures, ask for features and pad a title."""

import re
from functools import lru_cache
from typing import Literal


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


FLAKE = any_of(r"(?:de-?)?flak(?:e[ds]?|e?y|ing|e?[iy]ness)")
FAILS = any_of(
    r"fail(?:s|ed|ing|ures?)?|crash(?:e[sd]|ing)?|panic(?:s|ked)?|segfault\w*|hangs?|hanging|hung|stuck|deadlocks?"
    r"|time[sd]? ?outs?|timing out|broken?|breaks|errors?|errored|aborts?|aborted|dies|died|disabled|re-?enable"
    r"|races?|racy|stabili[sz]e[ds]?|more (?:reliable|robust|stable)|reliability"
)
TESTS = any_of(r"tests?|specs?|testcases?|unittests?|e2e|suites?|g?make check")
_CI = any_of(r"ci|jenkins|travis|circleci|buildkite|github actions|builders|buildbots?|nightly|runners|infra")
FILLER = frozenset(
    """a again an and are at bug case cases ci consistently deflake disabled due during e2e error errors fail failed
    failing fails failure failures fix flake flaked flakes flakey flakiness flaking flaky for frequently from in
    integration intermittent intermittently investigate is it main master nightly now occasional occasionally of often
    on out random randomly sometimes spec specs sporadic sporadically suite test testcase testing tests the then timeout
    times to unit unreliable unstable very when with
    aarch64 amd64 arm arm64 asan chrome chromium cpu debug docker firefox gpu linux mac macos osx release safari tsan
    ubuntu webkit windows x64 x86 cypress jest mocha playwright rspec vitest""".split()  # noqa: SIM905
)
"""Words that say that, where or how often something fails, but not what."""

_REQUEST_LABEL = any_of(r"feat\w*|enhancement|proposal|rfc|question|idea|doc(?:s|umentation)?|refactor\w*|clean-?up")
_COMES_AND_GOES = any_of(
    rf"{FLAKE.pattern}|intermittent(?:ly)?|sporadic(?:ally)?|unstable|not stable|unreliable|flappy|flapping|flickering"
    r"|non-?deterministic(?:ally)?|occasional(?:ly)?|randomly|random (?:fail\w*|crash\w*|timeouts?)|sometimes|at times"
    r"|spurious(?:ly)?|now and then|time to time|once in a while|some of the time"
)
# Each of those words holds one of these, which are twenty times quicker to look for.
_STEMS = ["fla", "intermit", "sporad", "stable", "unreli", "flick", "determinis", "occasion", "random", "times"]
_STEMS += ["spurious", "now and", "to time", "a while", "the time"]
# The words before "flaky" that deny it, as in "it is not really flaky".
_DENIAL = re.compile(r"(?:\bnot|n['’]t|\bno longer|\bnever|\bnon|\bno)[ -](?:(?:an?|really|actually|just|be) )*$", re.I)
# parallel/test-pipe-error, npm ci, a quick test
_LOOK_ALIKE = re.compile(r"(?<!\w)test[-/]\w++[-/][\w/.-]++|\b(?:npm|my) (?i:ci)\b|\b(?:a quick|a simple|my|to) test\b")
_PLATFORMS = {
    "system:windows": any_of(r"windows|win(?:32|64)?|msvc|mingw\w*"),
    "system:macos": any_of(r"mac(?:os)?|os ?x|darwin"),
    "system:linux": any_of(r"linux|ubuntu|debian|centos|rhel|fedora|alpine"),
    "system:bsd": any_of(r"(?:free|net|open)bsd"),
    "processor:arm": any_of(r"arm(?:64|v\d)?|aarch64"),
    "processor:x86": any_of(r"x86|x64|amd64|i?[36]86"),
    "browser:chrome": any_of(r"chrom(?:e|ium)"),
    "browser:firefox": any_of(r"firefox"),
    "browser:safari": any_of(r"safari|webkit"),
}


@lru_cache(1024)
def label_meaning(label: str) -> Literal["failure", "request", "ci", ""]:
    if is_flaky_label(label) or (speaks_of_tests(label) and speaks_of_failure(label)):
        return "failure"
    return "request" if _REQUEST_LABEL.search(label) else "ci" if _CI.search(label) else ""


def is_flaky_label(label: str) -> bool:
    """Whether a label marks flaky tests, in any spelling: `Flaky`, `kind/flake`, `flaky_test`, `intermittent`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", label).lower()
    # Rust and Nix projects label unstable features, and Nix has flakes of its own.
    return calls_flaky(words if speaks_of_tests(words) else re.sub(r"unstable|.*\bnix\b.*", "", words))


def calls_flaky(text: str) -> bool:
    """Whether a text says that something comes and goes, and does not deny it."""
    lowered = text.lower()
    stems = [stem for stem in _STEMS if stem in lowered]
    lines = (line for line in lowered.split("\n") if any(stem in line for stem in stems)) if stems else ()
    found = (word for line in lines for word in _COMES_AND_GOES.finditer(line))
    return any(not _DENIAL.search(word.string, max(0, word.start() - 32), word.start()) for word in found)


def without_look_alikes(text: str) -> str:
    """The text without what only looks like a word about CI or failure, such as `npm ci`."""
    return _LOOK_ALIKE.sub(" ", text)


def speaks_of_failure(text: str) -> bool:
    return bool(FAILS.search(text) and FAILS.search(without_look_alikes(text))) or calls_flaky(text)


def speaks_of_tests(text: str) -> bool:
    return bool(TESTS.search(text := without_look_alikes(text)) or _CI.search(text))


def speaks_of_ci(text: str) -> bool:
    return bool(FLAKE.search(text) or _CI.search(without_look_alikes(text)))


def without_filler(text: str) -> list[str]:
    """The words of a text, less the filler at its start and its end."""
    words = text.split()
    meaningful = [
        index for index, word in enumerate(words) if not FILLER.issuperset(re.findall(r"[^\W_]+", word.lower()))
    ]
    return words[meaningful[0] : meaningful[-1] + 1] if meaningful else []


def platforms_in(text: str) -> tuple[str, ...]:
    return tuple(name for name, words in _PLATFORMS.items() if words.search(text.replace("_", " ")))
