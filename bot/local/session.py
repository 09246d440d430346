"""One use of `samehere test`: its command, what it has learned from GitHub, and what it tells the reader."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.config import Config
from bot.local import actions, checkout
from bot.local.command_lines import RunnerCommand
from bot.local.output import run_and_keep
from bot.local.repository import NotKnown, Repository, connect
from bot.messages.markdown import code
from bot.policy.verdicts import fixed_issues
from bot.runtime.settings import Settings, SettingsError, load_token_settings

_LONGEST_QUESTION_SECONDS = 600


@dataclass
class Session:
    words: Sequence[str]
    command: RunnerCommand | None
    """The parsed command, or None where its runner is not known."""
    app: str | None = None
    label: str | None = None
    fault: str | None = None
    """Why GitHub's answers are not known. After one fault it is not asked again."""
    _summary: list[str] = field(default_factory=list)

    @cached_property
    def settings(self) -> Settings:
        # A .env here belongs to the change under test.
        return load_token_settings(read_dotenv="GITHUB_TOKEN" not in os.environ, needs_token=False)

    @cached_property
    def repository_name(self) -> str:
        return checkout.repository_name(self.settings.web_url)

    @cached_property
    def config(self) -> Config:
        """The repository's configuration.

        If that cannot be had, the defaults apply, `fault` is set, and nothing is excused.
        """
        with self.keeping_faults(), self.github() as repository:
            return repository.config(may_be_unreadable=self.label is not None)
        return Config()

    @cached_property
    def claimed_fixes(self) -> tuple[int, ...]:
        """The issues that the pull request under test says it fixes."""
        text = "\n".join(str(actions.event_field("pull_request", key) or "") for key in ("title", "body"))
        return fixed_issues(text, os.environ.get("GITHUB_REPOSITORY", ""))

    @contextlib.contextmanager
    def github(self) -> Iterator[Repository]:
        """Connect to the repository. Run no tests within the block, which changes the variables for proxies."""
        if self.fault:
            raise NotKnown(self.fault)
        with connect(self.settings, self.repository_name) as repository:
            yield repository

    @contextlib.contextmanager
    def keeping_faults(self) -> Iterator[None]:
        try:
            yield
        except (NotKnown, SettingsError) as error:
            self.fault = str(error)

    def ask(self, arguments: list[str]) -> str:
        """What the runner prints when it is given these arguments, which make it list tests and run none."""
        assert self.command, "only a known runner is asked"
        with run_and_keep(self.command.with_arguments(arguments), timeout=_LONGEST_QUESTION_SECONDS) as ran:
            return self.command.having_printed(ran.output.ends()).arguments.printed

    def say(self, text: str) -> None:
        """Print one line behind our name.

        That keeps a test's name from being a command to the CI runner or the terminal.
        """
        line = "".join(character if character.isprintable() else " " for character in text)
        print(f"samehere: {line}", file=sys.stderr, flush=True)

    def report(self, test: str, what: str, why: str, *, error: str = "", annotate: bool = True) -> None:
        """Tell the log, the run's page and the job summary how a test ended. The bot reads the log's line."""
        self.say(f"{test} {what}; {why}")
        if annotate:
            actions.annotate(f"{test} {what}; {why}")
        self._summary.append(
            f"- {code(test)} {what}: {code(why)}" + (f"<br>First error: {code(error)}" if error else "")
        )

    def write_summary(self) -> None:
        if self._summary:
            actions.add_to_summary("\n".join(["### Same Here", "", *self._summary, ""]))
