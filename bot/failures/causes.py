"""Find the line that a person would point at, looking back from where a job failed.

The first choice is an error or a checker's finding, then the step's last sentence, then a wrapper's line or the exit
code. A finding, a last sentence or an exit code never counts as a flake by itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

from bot.failures.error_signatures import REMARK, is_about_infrastructure
from bot.failures.excerpts import MAX_ERROR, excerpt_of, one_line
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.marks import is_marked

# Fatal Python error: Segmentation fault      run.sh: line 3: 71 Killed      The operation was canceled.
DEATH = (
    r"Fatal Python error: |Windows fatal exception: |\(core dumped\)|terminate called "
    r"|(?:ERROR|SUMMARY): \w+Sanitizer: "
    r"|(?:^|\d |\.\.\. |\.(?=[A-Z])|\] |: (?=Seg))"
    r"(?:Segmentation fault|Bus error|Illegal instruction|Abort trap|Aborted|Killed)(?:: \d+)?(?:$|  )"
    r"|JavaScript heap out of memory|A fatal error has been detected by the Java|^KeyboardInterrupt$"
    r"|^(?:Error: )?The (?:operation was canceled|action (?:'.*' )?has timed out|runner has received a shutdown signal)"
    r"|^(?:Error: )?The (?:job|log length) (?:.* )?exceeded the maximum|^No output has been received in the last"
    r"|^Timeout has been exceeded|^Build timed out|^Cancelling nested steps due to timeout"
    r"|^Too long with no output|Job failed: execution took longer"
)
# A shell gives 124 for `timeout` and 128 plus the signal's number; Windows gives a negative or a huge status.
DEADLY_STATUS = r"(?P<deadly>124|13[0-9]|14[0-3]|-\d+|32212\d{5})"
# src/io.c:12:5: error: no x      Cart.java:[3,5] cannot find symbol      error[E0425]: no x
COMPILER_ERROR = (
    r"\S+?(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)) ?[:-] (?:fatal )?error\b(?! TESTERROR)"
    r"|\S+\.(?:java|kt):\[\d+,\d+\] (?!warning)"
    r"|error\[E\d+\]: |e: \S+\.kts?:|\S+\.scala\S*:\d+: |\S+\.go:\d+:\d+: |\S+: undefined reference to"
)
# KeyError: 'a'      git: fatal: no remote      npm error network aborted      cart.py:3:1: F401 unused
_ERROR = regex(
    rf"(?:E +)?(?:[\w$]++(?:\.|::))*+\w*(?:Error|Exception)(?: \[\w+\])?: \S|(?:\w++::)++\w+: \S"
    r"|(?:[\w./-]++: )?(?:error|ERROR|Error|fatal|FATAL|panic)\b[: ]+\S|E: |npm (?:ERR!|error) |curl: \(\d+\)"
    r"|CMake Error|Failed to execute goal|\d+:\d+ +error |✖ +\d+:\d+ |\S+:\d+:\d+: [A-Z]+\d+ "
    r"|ERR_PNPM_(?!RECURSIVE)|\*\* \([A-Z][\w.]*Error\) "
    rf"|.*?(?:{DEATH}|No space left on device|: command not found$)"
)
_COMPLAINT = regex(
    r".*?(?i:\b(?:errors?|failed|failure|fatal|cannot|can't|could not|couldn't|unable to|denied|refused|timed out"
    r"|not found|no such|unresolve?able)\b)"
)
_DIFF_HEADING = r"diff (?:--git |-\w+ )?\S+ \S+$|Diff in \S"
# Formatters, linters and other checkers say what they found without a word of error.
_FINDING = (
    rf"{_DIFF_HEADING}|[A-Z]{{1,5}}\d{{3,4}} (?:\[\*\] )?[`A-Z]|\^-+\^? SC\d+ "  # Ruff, ShellCheck
    r"|\S+\.\w+:\d+(?::\d+)?:? (?:[CWEF]: |[A-Z]+\d+\b|\S+ ==> )"  # RuboCop, Pylint, markdownlint, codespell
    r"|(?i:.*?\b(?:would reformat|(?:not|incorrectly|badly|un) ?(?:properly |correctly )?(?:formatted|sorted)"
    r"|needs? (?:to be )?(?:re)?(?:format|generat|updat)|out of (?:date|sync)|not up.to.date|uncommitted changes"
    r"|(?<!no )(?<!\b0 )(?<!no known )(?:issues|violations|vulnerabilities) (?:found|detected)"
    r"|[1-9]\d* (?:\w+ severity )?vulnerabilit|(?:does not meet|is below|less than) .*(?:threshold|minimum)))"
)
# Lines that only say that something else failed, or give advice.
_ECHO = regex(
    r"(?i)(?!Failed to execute goal).*?(?:exit(?:ed)? (?:with )?(?:non-zero )?(?:code|status)\b(?!.*failed to)"
    r"|exited with \d|with status: \d"
    r"|\*\*\* .*Error \d|build stopped|\bbuild fail(?:ed|ure)\b|marked build as|^Finished: |InvocationError"
    r"|commands? failed|evaluation failed|^(?:-> )?\[Help \d\]|re-run maven|full stack trace|more information about"
    r"|after correcting the problems|^mvn <|^> Run with|^> Get more help|^> Task |^warning\b|: warning\b|\bwarn\b"
    r"|\b(?:0|no) (?:errors|failures|failed)\b|errors: 0|errors? (?:found|generated)|aborting due to|POST BUILD TASK"
    r"|during collection|^ERROR \S+\.py$|^(?:\+ |\$ |at |File \"|raise |[=_!-]{3})|pip's dependency resolver)"
    r"|npm (?:ERR!|error)(?:$| +(?:code|errno|syscall|path|command|argv|node|npm|cwd|Linux|Darwin|Failed at|This is"
    r"|A complete|Test failed|Make sure|If you|not with|Tell the|You can|There is|Please|Lifecycle|workspace"
    r"|location|Or if|  |/|\S+@\S* \S+:))"
)
# A task runner or a build tool names the part of its work that failed. The part's own words are better, if it has any.
_WRAPPER = regex(
    r"(?i).*?(?:(?:exit(?:ed)?|returned) (?:with )?(?:error code|an error:|value) \d|exited \(\d|: FAIL code \d"
    r"|\b(?:recipe|session|running targets?) .*\bfailed(?: on line \d+)?\.?$|^Failed tasks:|^- \S+:\S+$"
    r"|^\* What went wrong|^Execution failed for task \S+$|due to (?:\d+ )?previous error|^Found \d+ errors?\b"
    r"|for documentation about)"
)
# error: test failed, to rerun pass `--lib`      There are test failures.
_OF_TESTS = (
    r"(?i)test(?:s|ing|case)?\b.{0,30}\b(?:fail|unsuccessful)|\bfail\w*\b.{0,20}\btests?\b|targets? failed"
    r"|\b[1-9]\d* failures?\b|^error in \S*test"
)
# Package managers end with what they could not get, and say why further up or down.
_NOT_FETCHED = (
    r"(?i)(?:failed|unable) to (?:download|fetch|get|load source|locate package|pull|update)"
    r"|could not (?:fetch|read from)|could not find a version|no matching distribution"
)
_WILL_RETRY = r"Retry\(total=[1-9]|tr(?:y|ies) remaining"
# What a step says while it works, or when it has done well, does not tell why it failed.
_NO_COMPLAINT = (
    r"(?i)^\W*\w+ing\b|(?:\.\.\.|…)$|\b(?:done|ok|passed|success\w*|complete\w*|finished|took)\b|^[>#]|^\S*(?: \S*)?$"
)
# The status of a time limit or a signal says more than whatever the program printed last.
_KILLED = rf"(?:code|status|with) '?{DEADLY_STATUS}\b"
_STEP_START = regex(r"The command .* exited with 0\.$|shell: \S|Post job cleanup\.$")
_COMPILER_ERROR = regex(COMPILER_ERROR)
_COMPLAINT_OR_FINDING = regex(f"{_COMPLAINT.pattern}|{_FINDING}")
_NEAR, _FAR = 60, 2000


@dataclass(frozen=True, slots=True)
class Clue:
    error: str
    excerpt: str
    line: int
    telling: bool
    """False if it says no more than that the job failed, or is merely the last thing that the step said."""


def find_clue(mark: Line, *, job_failed: bool) -> Clue | None:
    """Find the line that best explains the step that ends at `mark`. The search goes further if the job failed."""
    lines = _without_diffs([line for line in (mark, *_output_above(mark)) if line.bare])
    unwrapped = [line for line in lines if not _WRAPPER.match(line.bare, 0, MAX_ERROR)]
    if best := _telling_line(unwrapped, _reason_under_heading(lines), job_failed=job_failed):
        text = best.bare[:MAX_ERROR]
        is_finding = re.match(_FINDING, text) and not (_COMPLAINT.match(text) or _ERROR.match(text))
        return _clue(best, telling=True, opening=REMARK if is_finding else "")
    was_killed = re.search(_KILLED, mark.bare)
    if job_failed and not was_killed and (last := _last_words([line for line in unwrapped if line is not mark])):
        return _clue(last, telling=False, opening=REMARK)
    if len(unwrapped) < len(lines) and (wrapper := _telling_line(lines, None, job_failed=job_failed)):
        return _clue(wrapper, telling=True)
    return _clue(mark, telling=False) if job_failed else None


def _telling_line(lines: Sequence[Line], stated_reason: Line | None, *, job_failed: bool) -> Line | None:
    """The line that best says what went wrong, among these lines that run upwards."""
    forms = [list(line.forms())[::-1] for line in lines]

    def first_of_nearest(pattern: re.Pattern[str], reach: int, *, flagged: bool = False) -> Line | None:
        """The first line of the nearest run of lines that match. Tools state the problem, and then its consequences."""
        found, found_at = None, 0
        for index, line in enumerate(lines[:reach]):
            if found and index > found_at + (_NEAR if pattern is _COMPILER_ERROR else 1):
                break
            for form in forms[index]:
                if pattern.match(form.bare, 0, MAX_ERROR) or (flagged and form.level == "error"):
                    if not _is_warning(form) and not any(
                        _ECHO.match(candidate_line.bare, 0, MAX_ERROR) for candidate_line in (line, form)
                    ):
                        found, found_at = form, index
                    break
        return found

    best = (
        first_of_nearest(_COMPILER_ERROR, _FAR)
        or stated_reason
        or first_of_nearest(_ERROR, _NEAR, flagged=True)
        or (first_of_nearest(_COMPLAINT_OR_FINDING, _NEAR) if job_failed else first_of_nearest(_COMPLAINT, 3))
        or (first_of_nearest(_ERROR, _FAR, flagged=True) if job_failed else None)
    )
    if re.search(_NOT_FETCHED, best.bare) if best else job_failed:
        nearby = (line for line in lines[: _NEAR if best else 4] if not re.search(_WILL_RETRY, line.bare))
        best = next((line for line in (best, *nearby) if line and is_about_infrastructure(line.bare)), best)
    return best


def _output_above(mark: Line) -> list[Line]:
    """The step's lines above this one, nearest first, without the heading in which Actions lists its inputs."""
    lines: list[Line] = []
    heading_end = None
    for line in mark.before(_FAR):
        if line.bare == "##[endgroup]":
            heading_end = len(lines)
        if line.bare.startswith("shell: ") or (line.level == "group" and line.bare.startswith("Run ")):
            return lines[:heading_end]
        if _STEP_START.match(line.bare):
            break
        lines.append(line)
    return lines


def _without_diffs(lines: Sequence[Line]) -> list[Line]:
    """These lines, which run upwards, without the bodies of diffs, whose source code may look like errors."""
    kept, is_in_diff = [], False
    for line in reversed(lines):
        if not (is_in_diff and re.match(r"[-+ \t\\]|@@ |index \w+\.\.|(?:new|old|deleted) (?:file )?mode ", line.text)):
            kept.append(line)
            is_in_diff = bool(re.match(_DIFF_HEADING, line.bare))
    return kept[::-1]


def _last_words(lines: Sequence[Line]) -> Line | None:
    """What the step's program said last, if that is a sentence which may be a complaint."""
    last = next((line for line in lines if not _ECHO.match(line.bare, 0, MAX_ERROR)), None)
    return last if last and not re.search(_NO_COMPLAINT, last.bare[:MAX_ERROR]) and not is_marked(last.bare) else None


def errors_above(mark: Line, after: int) -> list[Line]:
    """The errors in the step that ends at `mark`, below the line with this number, that do not just pass one on."""
    found = []
    for line in takewhile(
        lambda above: above.number > after and not _STEP_START.match(above.bare), chain([mark], mark.before(_FAR))
    ):
        texts = [form.bare[:MAX_ERROR] for form in line.forms() if not _is_warning(form)]
        if any(_COMPILER_ERROR.match(text) or _ERROR.match(text) for text in texts) and not any(
            _ECHO.match(text) or re.search(_OF_TESTS, text) for text in texts
        ):
            found.append(line)
    return found[::-1]


def _is_warning(line: Line) -> bool:
    """Whether a line is a compiler's warning. Maven prints one just like an error, but for the level."""
    return line.level.startswith("warn") and bool(_COMPILER_ERROR.match(line.bare))


def _reason_under_heading(lines: Sequence[Line]) -> Line | None:
    """The reason that Jest or Gradle gives for a failure.

    Jest puts its reason under a heading. Gradle nests several there, and the innermost is the specific one.
    """
    for line in lines:
        if line.bare == "● Test suite failed to run":
            return next((below for below in line.after(5) if below.bare), line)
        if line.bare == "* What went wrong:":
            block = list(takewhile(lambda below: below.bare, line.after(20)))
            reasons = [below for below in block if below.bare.startswith("> ") and "> Task " not in below.bare]
            reason = next(reversed(reasons or block[:1]), None)
            return None if reason and "non-zero exit value" in reason.bare else reason
    return None


def error_on(line: Line) -> str:
    """The error that this line states, with the next line if it ends in a colon. Empty if it only says "failed"."""
    return "" if only_says_it_failed(line.bare) else stated_on(line)


def first_compiler_error(mark: Line) -> Line | None:
    """The first of the compiler's errors that stand together nearest to this line."""
    found = None
    for line in chain(reversed(list(mark.after(_NEAR))), mark.before(_FAR)):
        if found and line.number < found.number - _NEAR:
            break
        if _COMPILER_ERROR.match(line.bare, 0, MAX_ERROR) and not _is_warning(line):
            found = line
    return found


def is_about_failed_tests(error: str) -> bool:
    return bool(re.search(_OF_TESTS, error[:MAX_ERROR]))


def only_says_it_failed(error: str) -> bool:
    """Whether an error says no more than that something failed, as an exit code does."""
    return bool(_ECHO.match(error, 0, MAX_ERROR))


def stated_on(line: Line) -> str:
    error = re.sub(r"^(?:E {2,}|> |\d+\.\d+ )| -> \[Help \d\]$", "", line.bare)
    return " ".join([error, *(below.bare for below in line.after(1 if error.endswith(":") else 0))])


def _clue(line: Line, *, telling: bool, opening: str = "") -> Clue:
    error, after = stated_on(line), list(line.after(10))
    context = [*reversed(list(line.before(5))), line, *after]
    excerpt = excerpt_of([shown.text for shown in context], error)
    return Clue(one_line(opening + error, MAX_ERROR), excerpt, line.number, telling)
