"""The words with which people report failures, ask for features and pad a title."""

import re


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_FLAKE = r"(?:de-?)?flak(?:e[ds]?|e?y|ing|e?[iy]ness)"
COMES_AND_GOES = _any_of(
    rf"{_FLAKE}|intermittent(?:ly)?|sporadic(?:ally)?|unstable|not stable|unreliable|flappy|flapping|flickering"
    r"|non-?deterministic(?:ally)?|occasional(?:ly)?|randomly|random (?:fail\w*|crash\w*|timeouts?)|sometimes|at times"
    r"|spurious(?:ly)?|now and then|(?:from )?time to time|once in a while|some of the time"
)
FLAKE = _any_of(_FLAKE)
STEADY = re.compile(
    r"(?:\bnot|n['’]t|\bno longer|\bnever|\bnon|\bno)[ -](?:(?:a|an|really|actually|just|be) ){0,2}$", re.I
)
FAILS = _any_of(
    r"fail(?:s|ed|ing|ures?)?|crash(?:e[sd]|ing)?|panic(?:s|ked)?|segfault\w*|hangs?|hanging|hung|stuck|deadlocks?"
    r"|time[sd]? ?outs?|timing out|broken?|breaks|errors?|errored|aborts?|aborted|dies|died|disabled|races?|racy"
    r"|stabili[sz]e[ds]?|more (?:reliable|robust|stable)|reliability"
)
PASSES = _any_of(
    r"pass(?:es|ed|ing)?|succeed(?:s|ed)|skipped|unaffected|not affected"
    r"|(?:is|are|was|were|works?|runs?|seems?|looks?) (?:fine|ok|green|stable)"
    r"|(?:does|did|do)(?: not|n['’]t) fail|never fails"
)
ONLY_THEN = _any_of(r"locally|alone|isolation|re-?run\w*|retr(?:y|ied|ies)|only|usually|mostly|not pass\w*|t pass")
ANOTHER_TEST = re.compile(
    r"\b(?:unlike|similar to|(?:not|un)\s?related to|not to be confused with|different from"
    r"|not the same as|same cause as"
    r"|(?:pr|pull request|change|commit|patch)(?: that| which)?(?: only)? (?:touch|chang|modifi|edit)\w+)\b[^,]*",
    re.I,
)
LIKEWISE = _any_of(r"too|also|as well|same|again|another|affect\w*|hit|s(?:een?|aw|eeing)|happen\w*|add(?:ed|ing)?")
_BESIDE_THE_POINT = re.compile(
    r"(?<![\w/.-])(?=[\w/.-]*?\btest[-/]\w+[-/])[\w/.-]++|\b(?:npm|my) (?i:ci)\b|\b(?:a (?:quick|simple)|my|to) test\b"
)
TESTING = _any_of(r"tests?|specs?|testcases?|unittests?|e2e|suites?")
CI = _any_of(
    r"ci|tests?|specs?|e2e|jenkins|travis|circleci|buildkite|github actions|workflows?|nightly|runners?|infra\w*"
)
CI_SERVICE = re.compile(
    r"\b(?:ci|jenkins|travis|circleci|buildkite|github actions|(?:our|pr) builds|presubmits?"
    r"|(?:several|many|multiple|other|unrelated) (?:prs|pull requests))\b|/actions/runs/|/home/runner/|##\[error\]",
    re.IGNORECASE,
)
ONE_TEST = _any_of(r"(?<![\w-])(?:flaky-)?(?:test|spec|testcase)(?!-)|should")
SEVERAL_TESTS = _any_of(r"(?<![\w/.:])(?:tests|specs|cases|examples|suite|module|file|class)(?![/.:]\S)")
MANY_TESTS = _any_of(r"tests|specs|cases|suites?|module|file|jobs?|builds?|workflows?|stage|every|all|any|many")
NETWORK_TROUBLE = _any_of(
    r"time[d ]*out|failed to (?:fetch|download|connect)|could not (?:download|resolve|connect)|unreachable"
    r"|connection (?:reset|refused|closed)|temporary failure|bad gateway|service unavailable|E(?:CONN|TIMED|AI_)\w+"
)
MACHINE_TROUBLE = _any_of(r"hung up|early eof|no space left|out of memory|cannot allocate|signal:? 9|too many open")
REQUEST_LABEL = _any_of(
    r"feature|feat|enhancement|proposal|rfc|question|idea|docs?|documentation|refactor(?:ing)?|clean-?up|improvement"
)
REQUEST_TITLE = re.compile(
    r"\W*(?:[\w/-]+\W{1,3})??(?:add|allow|support|implement|introduce|refactor|rework|rewrite|rename|move|migrate|port"
    r"|convert|split|speed up|document|docs?|feat|feature|proposal|rfc|let|please|how|tidy|clean ?up|extend"
    r"|make|improve|enh|chore|simplify|optimi[sz]e|reduce|remove|replace)\s*[\s:\]]",
    re.IGNORECASE,
)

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


def is_flaky_label(label: str) -> bool:
    """Whatever its spelling: `Flaky`, `kind/flake`, `area/test flakes`, `flaky_test`, `intermittent`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", label)
    if re.search(r"\b(?:nix|flake8)\b", words, re.IGNORECASE) or (found := COMES_AND_GOES.search(words)) is None:
        return False
    # Rust and Nix projects label unstable features and channels, not tests.
    return calls_flaky(words) and (found[0].lower() != "unstable" or bool(CI.search(words)))


def calls_flaky(text: str) -> bool:
    return any(
        not STEADY.search(text[max(0, found.start() - 32) : found.start()]) for found in COMES_AND_GOES.finditer(text)
    )


def own_words(text: str) -> str:
    """Less what only looks like a word about CI or failure: `test-pipe-error`, `npm ci`, "a quick test"."""
    return _BESIDE_THE_POINT.sub(" ", text)


def speaks_of_failure(text: str) -> bool:
    text = own_words(text)
    return bool(FAILS.search(text) or COMES_AND_GOES.search(text))


def without_filler(words: list[str]) -> list[str]:
    """From the first telling word to the last."""
    telling = [index for index, word in enumerate(words) if not FILLER.issuperset(re.findall(r"[^\W_]+", word.lower()))]
    return words[telling[0] : telling[-1] + 1] if telling else []
