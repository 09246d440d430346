"""The names and stack traces of tests on the JVM, which several build tools print."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.model import Failure
from bot.failures.runner import Runner
from bot.failures.tracebacks import message

CLASS = r"(?:[^\W\d][\w$]*+\.){0,20}[A-Z][\w$]*+"
EXCEPTION = regex(r"(?:[a-z]\w*+\.)++[A-Z][\w$]*+(?::|$| at )")

# adds[1](shop.CartTest)
_JUNIT4 = re.compile(r"(?P<method>.+)\((?P<owner>(?:[\w$]++\.)++[\w$]++|[A-Z][\w$]*(?:Tests?|IT|Case|Spec))\)$")
# shop.CartIT.saves
_DOTTED = regex(rf"(?P<owner>{CLASS})[.#](?P<method>.+)")
_ANY_DOTTED = regex(r"(?P<owner>[\w$]++(?:\.[\w$]++(?=\.))++)\.(?P<method>[\w$]++)(?:$|[(\[{])")
_PARAMETERS = regex(r" \{seed=.*|(?<=\S)[(\[{].*| \[.*\]$| on (?:instance |[\w$]+[(\[]).*")
# at app//shop.CartTest.adds(CartTest.java:12)
_FRAME = regex(r"\bat (?:\S*/)?(?P<owner>[\w$.]+)\.(?P<method>[^.(\n]+)\((?P<file>[\w$]+\.(?:java|kt|groovy|scala)):")
_MAX_FRAMES = 12


class JavaRunner(Runner):
    def identify(self, test: str) -> tuple[str, str]:
        owner, method = split_id(test)
        return method or owner.rpartition(".")[2], ".".join(filter(None, (owner, method)))

    def to_failure(self, draft: DraftFailure) -> Failure:
        failure = super().to_failure(draft)
        return failure if failure.file else replace(failure, file=source_file(draft.test, failure.excerpt))


def source_file(test: str, trace: str) -> str | None:
    """The end of the path of a test's file, such as `shop/CartTest.java`, if a stack frame shows it.

    A test may be inherited, so the frame of its method counts before any other frame of its class.
    """
    owner, method = split_id(test)
    outer = f".{owner.partition('$')[0]}"
    frames = list(_FRAME.finditer(trace))
    of_class = [frame for frame in frames if f".{frame['owner'].partition('$')[0]}".endswith(outer)]
    of_method = [frame for frame in (*of_class, *frames[::-1]) if frame["method"] == method]
    for frame in of_method or of_class:
        return "/".join([*frame["owner"].split(".")[:-1], frame["file"]])
    return None


def split_id(test: str) -> tuple[str, str]:
    """The class and the method of `add[1](shop.CartTest)` or `shop.CartTest.add(int)[1]`. Either may be empty."""
    junit4, dotted = _JUNIT4.match(test), _DOTTED.match(test)
    if junit4 and not (dotted and _is_parameter_type(junit4["owner"], dotted["owner"])):
        method = junit4["method"].removeprefix(f"{junit4['owner']}.")
        return junit4["owner"], "" if method == junit4["owner"] else without_parameters(method)
    if dotted:
        return dotted["owner"], without_parameters(dotted["method"])
    if re.fullmatch(rf"(?=.*\.){CLASS}", test):
        return test, ""
    if lower_case := _ANY_DOTTED.match(test):
        return lower_case["owner"], lower_case["method"]
    return "", without_parameters(test)


def _is_parameter_type(in_brackets: str, in_front: str) -> bool:
    return "." not in in_brackets or in_brackets.startswith("java.") or ("." in in_front and in_front != in_brackets)


def without_parameters(method: str) -> str:
    return _PARAMETERS.sub("", method).strip() or method


def stack_trace(lines: Iterable[Line], end: re.Pattern[str]) -> list[str]:
    """The exception that these lines start with, without most of its frames."""
    trace: list[str] = []
    frames = 0
    for line in takewhile(lambda trace_line: not end.search(trace_line.bare), lines):
        is_frame = line.bare.startswith(("at ", "... "))
        if frames and not is_frame and not line.bare.startswith(("Caused by", "Suppressed")):
            break
        frames = frames + 1 if is_frame else 0
        if frames <= _MAX_FRAMES:
            trace.append(line.text)
    return trace


def thrown(trace: Sequence[str]) -> str:
    return message(takewhile(lambda text: not text.lstrip().startswith("at "), trace))
