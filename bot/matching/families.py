"""Tells when two ids that runners printed are one test's, though a log and a report spell them differently."""

import re

from bot.matching.names import EXTENSIONS, is_common, is_test_file, parts_of, respell, stem

_REPORT_SPELLINGS = [
    (re.compile(rf"^(\S+?[._](?:test|spec|cy)\.(?:{EXTENSIONS}))\.(?=\S)"), r"\1 › "),  # Vitest, Playwright
    (re.compile(r"^spec\.[\w.]+?_spec\.|^[^\[\]]+?\.(?=\[It\] )"), ""),  # RSpec's file, Ginkgo's suite
]
_IDENTIFIER = re.compile(r"\S+|[\w-]+ \w+::\S+|[\w-]+::[\w/-]+ [\w:]+|(?:[a-z]\w*\.)+[A-Z][\w$]* > \w+")
_PACKAGE = re.compile(r"^(?:[a-z]\w*\.)+(?=[A-Z])")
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
    """Only a Java class or a Go test is ever printed without the start of its package."""
    shorter, longer = sorted((canonical(one), canonical(other)), key=len)
    if shorter != longer[-len(shorter) :]:
        return False
    if len(shorter) == 1 < len(longer):
        return shorter[0].startswith("Test") and not is_common(shorter[0])
    return shorter == longer or shorter[0][0].isupper() or shorter[-1].startswith("Test")
