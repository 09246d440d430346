"""A failure while it is being pieced together, and its way to a safe, bounded `Failure`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.failures.excerpts import MAX_ERROR, excerpt_of, one_line
from bot.failures.lazy_regex import regex
from bot.failures.lines import Tags
from bot.failures.model import Failure, Outcome
from bot.failures.paths import repository_path
from bot.failures.redaction import redact
from bot.failures.scopes import file_scope
from bot.failures.selection import Selection

MAX_FAILURES = 2000
MAX_ID = 1000
MAX_COMMAND = 2500
TOO_MANY = f"more than {MAX_FAILURES:,} tests failed; the rest are not listed"

_SEED_VARIABLE = regex(r"\b(?P<variable>[A-Z_]{0,40}SEED)=(?P<seed>\d{1,20})\b")
# use MXNET_TEST_SEED=7 to reproduce      failed with SEED=7
_ADVICE = regex(r"(?i)repro|re-?run|replay|repeat|\b(?:use|using|set|try|again|fail\w* with)\b")
_ASSIGNMENT = regex(r"\w+=")


@dataclass(slots=True, eq=False)
class DraftFailure:
    test: str
    outcome: Outcome = "failed"
    error: str = ""
    excerpt: str = ""
    file: str | None = None
    line: int | None = None
    last_line: int = 0
    """The last line on which it was seen to fail."""
    tags: Tags = ()
    seed: str | None = None
    seed_variable: str | None = None
    """The environment variable that takes the seed. The selection sets it."""
    name: str | None = None
    """The test's name. Set it, and `family`, only where the id alone does not tell."""
    family: str | None = None
    selection: Selection | None = None
    """The command that runs the test again. Set it where no runner's `command` will be asked."""
    runner: str | None = None
    """The runner's name. Set it where one class reads several runners."""
    target: str | None = None
    """The runner's own note of where the test lives, such as a package or a binary."""
    scope: str = ""
    """The crate, binary or package. A file that is needed to tell the test from others is added for you."""
    folder: str = ""
    """Where the runner ran, from the repository's root. `file` and the selection start there."""
    command_folder: str = ""
    """Like `folder`, but learned from a line that not every run prints, and so no part of the test's id."""

    @property
    def runner_seed(self) -> str | None:
        """The seed, if it goes to the runner's own option rather than into an environment variable."""
        return None if self.seed_variable else self.seed

    def describe(self, error: str, lines: Iterable[str], number: int | None = None) -> None:
        """Keep the first error and the first excerpt that come. The draft's line is where its excerpt starts."""
        self.error = self.error or error.strip()[: 4 * MAX_ERROR]
        if self.excerpt or not (lines := list(lines)):
            return
        self.excerpt, self.line = excerpt_of(lines, self.error), number
        self.take_seed(lines)

    def take_seed(self, lines: Iterable[str]) -> None:
        """Note a seed that the test advises to set, or prints by itself. The last is the most specific.

        One that merely stands in its source, in a command or in a list of variables may have nothing to do with it.
        """
        above = ""
        for text in lines:
            if "SEED=" in text and (found := _SEED_VARIABLE.search(text)):
                stands_alone = text.rstrip() == found[0] and not _ASSIGNMENT.match(above)
                if stands_alone or _ADVICE.search(text[:MAX_ERROR]):
                    self.seed_variable, self.seed = found["variable"], found["seed"]
            above = text

    def to_failure(self, runner: str, name: str, family: str, selection: Selection | None = None) -> Failure:
        runner, family = self.runner or runner, self.family or family
        file, folder, scope = locate(runner, family, self.file, self.scope, self.folder)
        if selection and self.seed_variable and self.seed:
            selection = replace(selection, environment=((self.seed_variable, self.seed), *selection.environment))
        selection = self.selection or selection
        if selection and self.command_folder and not folder:
            selection, file = _run_from(self.command_folder, selection, file)
        test = one_line(self.test, MAX_ID) or "(unnamed)"
        return Failure(
            test=test,
            name=one_line(self.name or name, MAX_ID) or test,
            family=one_line(family, MAX_ID) or test,
            runner=runner,
            outcome=self.outcome,
            error=one_line(self.error, MAX_ERROR),
            excerpt=self.excerpt or one_line(self.error, MAX_ERROR),
            file=one_line(file, MAX_ID) if file else None,
            line=self.line,
            seed=one_line(self.seed, MAX_ID) if self.seed else None,
            selection=_safe_selection(replace(selection, folder=selection.folder or folder)) if selection else None,
            scope=one_line(scope, MAX_ID),
        )


def locate(runner: str, family: str, file: str | None, scope: str, folder: str) -> tuple[str | None, str, str]:
    """A test's file from the repository's root, the folder in which its command runs, and its whole scope."""
    file = repository_path(file) if file else None
    # A path that has the folder already was absolute, or shows that the command ran at the root after all.
    runs_in = "" if file and file.startswith(f"{folder}/") else folder
    file = f"{runs_in}/{file}" if file and runs_in else file
    place = file_scope(runner, family, file) or ("" if family.startswith(f"{folder}/") else folder)
    return file, runs_in, f"{scope} {place}" if scope and place else scope or place


def holds_secret(word: str) -> bool:
    """Whether redaction would change this id or pattern, so that it selects no test."""
    unescaped = word[: MAX_COMMAND + 1].replace("\\", "")
    return redact(unescaped) != unescaped


def _run_from(folder: str, selection: Selection, file: str | None) -> tuple[Selection, str | None]:
    """The selection to run in this folder, and the test's file from the repository's root."""
    arguments = selection.arguments
    if file and file.startswith(f"{folder}/"):
        arguments = tuple(word.removeprefix(f"{folder}/") if word.startswith(file) else word for word in arguments)
    elif file and any(word.startswith(file) for word in arguments):
        file = f"{folder}/{file}"
    return replace(selection, arguments=arguments, folder=folder), file


def _safe_selection(selection: Selection) -> Selection | None:
    """The selection with its words printable and redacted. None if it is too long, or cannot do without a secret."""
    if any(map(holds_secret, selection.arguments)):
        return None
    # A variable's name tells whether its value is a secret.
    variables = (one_line(f"{name}={value}", MAX_COMMAND + 1).partition("=") for name, value in selection.environment)
    safe = Selection(
        tuple(one_line(argument, MAX_COMMAND + 1) for argument in selection.arguments),
        tuple((name, value) for name, _, value in variables),
        one_line(selection.folder, MAX_ID),
    )
    return safe if len(str(safe)) <= MAX_COMMAND else None
