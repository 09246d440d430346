"""Whether a failure of the tests made their command leave something out: later tests, or a script's later steps."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from itertools import dropwhile
from pathlib import Path

from bot.local.command_lines import (
    SHELLS,
    npm_script,
    program_of,
    recognise,
    runs_in_other_folders,
    shell_operand,
    shell_script_in,
)
from bot.local.output import run_and_keep
from bot.local.runners.base import Words, source_of, stops_early

_TASK_RUNNER = re.compile("tox|nox|just|task|invoke|inv|poe|hatch|composer|turbo|nx|lerna|run-s|npm-run-all")
_OTHER_SHELLS = ("pwsh", "powershell", "cmd", "fish")
_KEYWORDS = ("then", "else", "fi", "do", "done", "{", "}", "!", "exec")
# Commands that prepare, print or choose a branch, and check nothing.
_NO_CHECK = re.compile(
    r"(?:cd|export|set|unset|source|\.|echo|printf|exit|tee|mkdir|trap|true|dirname|(?:el)?if (?:\[+|test))(?: |$)"
)
_STOP_OPTION = re.compile(r"--?(?:bail|fail-?fast|stop-on-\w+|max-failures|gtest_fail_fast)(?:=(?!0$|false$).*)?")
_SHORT_STOP_OPTIONS = {"mocha": "-b", "playwright": "-x", "nose2": "-F", "pytest": "-x"}
_WRAPPERS = ("gradlew", "mvnw", "gradle", "mvn", "bats")
_OWN_HARNESS = "pattern"
_UNREADABLE = "'"
"""The text that stands for a script which cannot be had. Its open quote makes it unreadable."""
_DEEPEST = 5
_LARGEST_SCRIPT = 1024 * 1024
_CURE = "Put samehere test right before the test runner"


def left_out_by(words: Sequence[str], printed: str, runners: Collection[str], depth: int = 0) -> str | None:
    """What may not have run after tests of these runners failed, with the cure. None if nothing suggests that."""
    script = npm_script(words)
    if script and script.then:
        return f"npm's {script.then} script did not run. {_CURE}"
    command = recognise(words)
    if command and (reason := command.runner.left_out(command.having_printed(printed).arguments, None)):
        return reason
    if command and not script:
        return None
    short = [_SHORT_STOP_OPTIONS.get(program_of(word)) for word in words]
    if stop := next((word for word in words if _STOP_OPTION.fullmatch(word) or word in short), None):
        return stops_early(stop)
    program = next((name for name in map(program_of, words) if _TASK_RUNNER.fullmatch(name)), None)
    if program or depth > _DEEPEST or program_of(words[0]) in _OTHER_SHELLS or runs_in_other_folders(words):
        return f"{program or words[0]} may have left out later steps. {_CURE}"
    text = script.text if script else _script_text(words, runners)
    if text is None:
        return None
    steps = _steps(text)
    if steps is None:
        return f"the script that {words[0]} runs could not be read, and may have left out later steps. {_CURE}"
    if len(steps) > 1 and not _ends_with_the_tests(steps, runners):
        return f"a later step, such as {shlex.join(steps[-1])[:80]}, may not have run or passed. {_CURE}"
    return left_out_by(steps[-1], printed, runners, depth + 1) if steps else None


def _script_text(words: Sequence[str], runners: Collection[str]) -> str | None:
    """The shell script that this command runs. None if it is a program, or itself the harness that names the tests."""
    names = [program_of(word) for word in words]
    if start := next((index + 1 for index, name in enumerate(names) if name in ("make", "gmake")), None):
        with run_and_keep([*words[:start], "--dry-run", "--no-print-directory", *words[start:]], timeout=30) as ran:
            return ran.output.ends() if ran.exit.status == 0 else _UNREADABLE
    if (inline := shell_script_in(words)) is not None:
        return inline
    if set(runners) == {_OWN_HARNESS}:
        return None
    if start := next((index + 1 for index, name in enumerate(names) if name in SHELLS), None):
        return source_of(shell_operand(words[start:]) or "") or _UNREADABLE
    # Build tools come with a launcher of their own.
    files = [Path(word) for word, name in zip(words, names, strict=True) if "/" in word and name not in _WRAPPERS]
    texts = (source_of(file) for file in files if os.access(file, os.X_OK) and file.stat().st_size <= _LARGEST_SCRIPT)
    return next((text for text in texts if re.match(rf"#!.*\b(?:{'|'.join(SHELLS)})\b", text)), None)


def _steps(script: str) -> list[Words] | None:
    """The commands of a shell script that can fail it. None if it cannot be read."""
    script = re.sub(r"(?ms)<<-?\s*['\"]?(\w+)['\"]?(.*?)$.*?^\s*\1$", r"\2", script.replace("\\\n", " "))
    lexer = shlex.shlex(re.sub(r"(?m)^\s*#.*|[ \t]# .*$|\d?>&\d", "", script), posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    steps: list[Words] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                steps.append([])
            else:
                steps[-1].append(word)
    except ValueError:
        return None
    commands = (list(dropwhile(lambda word: word in _KEYWORDS or re.match(r"\w+=", word), step)) for step in steps)
    return [step for step in commands if step and not _NO_CHECK.match(" ".join(step))]


def _ends_with_the_tests(steps: Sequence[Words], runners: Collection[str]) -> bool:
    """Whether the last step is the runner whose tests failed, and no earlier one may have run them too."""
    *earlier, last = steps
    command = recognise(last)
    if command is None or set(runners) != {command.runner.name}:
        return False
    return not any(recognise(step) or re.search(r"test|spec|check", " ".join(step[:3])) for step in earlier)
