"""Corrects the ids that the first release stored with a part that varies from run to run."""

import re
from dataclasses import replace

from bot.failures.model import Failure

# The reader's patterns are not shared, because what a migration does must never change.
# `+ cart_total    120 ms` (pg_regress), `adds up (12ms)`, `adds up in 0sec`
_TAP_DECORATION = re.compile(
    r"^ *+[+-] |(?: in (?!\d+ms$)|(?<! )  ++)\d+(?:\.\d+)? ?m?s(?:ec)?$| [(\[]\d+(?:\.\d+)? ?m?s(?:ec)?[)\]]$"
)
_WEBPACK_PREFIX = re.compile(r"^webpack://[^/]*/(?:\./)?")


def with_corrected_id(failure: Failure) -> Failure:
    """The stored failure without a TAP title's duration and marks, and without a bundler's prefix to its file."""
    if _WEBPACK_PREFIX.match(failure.scope):
        path = _WEBPACK_PREFIX.sub("", failure.scope)
        failure = replace(failure, scope=path, file=path)
    if failure.runner != "tap" or _title_ends_before_its_line(failure):
        return failure
    test = " > ".join(_TAP_DECORATION.sub("", title).strip() or title for title in failure.test.split(" > "))
    if test == failure.test:
        return failure
    return replace(failure, test=test, family=test, name=re.split(" [>›] ", test)[-1])


def _title_ends_before_its_line(failure: Failure) -> bool:
    """Whether a duration was cut off already, as in `not ok 1 ends in 5s # time=3ms`. The rest is the true title."""
    result_line = failure.excerpt.partition("\n")[0].rstrip()
    return f"{failure.name.strip()} " in result_line
