"""Tells when two ids that runners printed are one test's, though a log and a report spell them differently."""

import re

from bot.matching.names import EXTENSIONS, is_test_file, parts_of, respell, stem

_REPORT_SPELLINGS = [
    (re.compile(rf"^(\S+?[._](?:test|spec|cy)\.(?:{EXTENSIONS}))\.(?=\S)"), r"\1 › "),  # Vitest, Playwright
    (re.compile(r"^spec\.[\w.]+?_spec\.|^[^\[\]]+?\.(?=\[It\] )"), ""),  # RSpec's file, Ginkgo's suite
]
_IDENTIFIER = re.compile(r"\S+|[\w-]+ \w+::\S+|[\w-]+::[\w/-]+ [\w:]+|(?:[a-z]\w*\.)+[A-Z][\w$]* > \w+")
_PACKAGE = re.compile(r"^(?:[a-z]\w*\.)+(?=[A-Z])")
_GO_MODULE = re.compile(r"[a-z][\w-]*\.[\w.-]+/")
_JOINT = re.compile(r"\[It\]|(?<= )[>›](?= )|\(\)$|[.#]")


def as_in_a_log(family: str) -> str:
    """Without the file or suite that a report joins to a description with a dot."""
    for pattern, replacement in _REPORT_SPELLINGS:
        family = pattern.sub(replacement, family)
    return family


def canonical(family: str) -> list[str]:
    """An identifier's owners and name, or a whole description as one part."""
    family = as_in_a_log(family)
    if _IDENTIFIER.fullmatch(identifier := respell(family)):
        return [stem(part) for part in parts_of(identifier)] or [family]
    first, _, rest = family.partition(" ")
    sentence = rest if is_test_file(re.split(r"[/\\]", first)[-1]) else _PACKAGE.sub("", family)
    return [" ".join(_JOINT.sub(" ", f" {sentence}").split())]


def same_family(one: str, other: str) -> bool:
    """A Java class may be printed without its package, and a Go package without its module's address."""
    shorter, longer = sorted((one, other), key=lambda family: len(canonical(family)))
    end, whole = canonical(shorter), canonical(longer)
    may_be_cut = len(end) > 1 and (end[0][0].isupper() or bool(_GO_MODULE.match(longer)))
    return end == (whole[-len(end) :] if may_be_cut else whole)
